// Lets the job's user command it from other hosts: a TCP port, and the card that leads there.
#pragma once

#include "base/settings.hpp"
#include "runtime/commands/card.hpp"
#include "runtime/io/handshake.hpp"
#include "runtime/job_spec.hpp"

namespace shoal::runtime {

class FarDoor {
 public:
  // For a caller that has proved that it holds the card's `key`.
  using OnCaller = std::function<void(Fd socket, const Secret& key)>;
  using Warn = std::function<void(const std::string& words)>;

  // It stays shut unless the job runs in an allocation, or SHOAL_JOB_FOLDER is set.
  FarDoor(EventLoop& loop, const JobSpec& spec, const Settings& settings, OnCaller on_caller,
          Warn warn);

 private:
  void open(const std::filesystem::path& folder, const JobSpec& spec,
            std::optional<Ipv4Network> network);

  EventLoop& loop_;
  const OnCaller on_caller_;
  Timer opening_;
  std::optional<DaemonListener> listener_;
  std::optional<PostedCard> card_;
};

}  // namespace shoal::runtime
