// Ports and service names, by which ranks that share no communicator find each other, in one job or
// in two. The coordinator keeps them, so they stay good wherever the ranks move.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "base/ids.hpp"
#include "base/secret.hpp"

namespace shoal::control {

class Archive;

// What it takes to deal with a job from outside: where its coordinator listens, and a key. The key
// is not the job's secret, and is new after a restart.
struct JobCard {
  std::uint32_t job = 0;
  Secret key{};
  std::vector<std::uint32_t> addresses = {};
  std::uint16_t port = 0;
};

// What the two roots of a connection learn of each other.
struct Meeting {
  ProcessId other;
  std::uint32_t context = 0;        // on which the one that accepts listens
  std::vector<JobCard> cards = {};  // of both jobs, if they differ
};

namespace port {

// The outcome's `words` are the port's name.
struct Open {};

struct Close {
  std::string name;
};

// The outcomes of these two have a Meeting. A timeout of 0 is none.
struct Accept {
  std::string name;
  std::uint32_t context = 0;
  std::uint32_t timeout_s = 0;
};

struct Connect {
  std::string name;
  std::optional<std::uint32_t> timeout_s;  // by default, the job's setting
};

struct Publish {
  std::string service;
  std::string name;
};

struct Unpublish {
  std::string service;
  std::string name;
};

// The outcome's `words` are the port's name.
struct Find {
  std::string service;
};

}  // namespace port

using PortRequest = std::variant<port::Open, port::Close, port::Accept, port::Connect,
                                 port::Publish, port::Unpublish, port::Find>;

void fields(Archive& archive, JobCard& card);
void fields(Archive& archive, Meeting& meeting);

}  // namespace shoal::control
