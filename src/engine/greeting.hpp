// The three messages that open a channel: HELLO, WELCOME (or BUSY) and ACK.
//
// Each is signed with the job's secret, or two jobs' common key, over the nonce of the one before,
// so that neither side can be played by a stranger or by a recording.
#pragma once

#include <array>
#include <cstdint>
#include <string>

#include "base/ids.hpp"
#include "base/secret.hpp"

namespace shoal::engine {

// The first bytes in each direction. Its layout never changes, so that builds that cannot work
// together can refuse each other by name.
struct Preamble {
  static Preamble of_this_build();
  bool is_shoal() const;
  std::string describe() const;

  std::array<char, 8> magic{};
  std::uint32_t protocol = 0;
  std::array<char, 20> version{};
};

struct Greeting {
  enum class Kind : std::uint32_t { hello, welcome, busy, ack };

  // Fills in the preamble, a fresh nonce and the proof. `answered` is zeros for a HELLO.
  void sign(const Secret& secret, const Nonce& answered);
  bool is_genuine(const Secret& secret, const Nonce& answered) const;

  Preamble preamble = {};
  Kind kind = Kind::hello;
  std::uint32_t to_epoch = 0;
  ProcessId from;
  ProcessId to;
  Nonce nonce{};
  Proof proof{};
};
static_assert(std::has_unique_object_representations_v<Greeting>);

}  // namespace shoal::engine
