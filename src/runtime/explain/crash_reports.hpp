// Adds the stack to the message about a rank that has crashed.
#pragma once

#include <unordered_map>

#include "control/daemon_messages.hpp"
#include "runtime/explain/places.hpp"

namespace shoal::runtime {

class CrashReports {
 public:
  using Print = std::function<void(const std::string& message)>;

  // `on_idle` follows the printing of messages that had to wait.
  CrashReports(PlaceFinder& finder, Print print, Callback on_idle)
      : finder_(finder), print_(std::move(print)), on_idle_(std::move(on_idle)) {}

  // Comes before the job handles the report. If that is the end of a rank that has crashed, and the
  // job has something to say before handled(), the stack goes with that.
  void notice(const control::Report& report);
  void handled() { at_hand_.reset(); }

  // All messages for the user pass through here, and keep their order.
  void tell(const std::string& message);
  bool idle() const { return held_.empty(); }

 private:
  struct Held {
    std::string message;
    bool is_ready = false;
  };

  void print_ready();

  PlaceFinder& finder_;
  Print print_;
  Callback on_idle_;
  std::unordered_map<std::uint32_t, std::string> records_;  // see control::Crash
  std::optional<std::string> at_hand_;
  std::list<Held> held_;
};

}  // namespace shoal::runtime
