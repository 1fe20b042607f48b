// For a program under image_driver, which plays the daemons: the process is saved, rebuilt by the
// real restorer, and goes on. So a test can assert on its own state before and after.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <string>

namespace shoal::rig {

struct Options {
  bool on_this_thread = false;  // and not on a new one, which this one waits for
  bool live_copy = true;
  bool taken_back = false;  // the new process is built and ended, and the old one goes on
  std::string lacks{};      // the target lacks each mapped file whose path contains this
  std::string meanwhile{};  // a shell command, run when the image is written and the threads stand
  std::function<void()> before_offer{};  // these run on the thread that saves
  int uptime_shift = 0;  // seconds by which the steady clocks of the new process's host are ahead
  std::function<void()> after_offer{};
  std::function<void()> before_stop{};  // after the live copy
};

struct Outcome {
  bool moved = false;    // this is a new process
  std::string failures;  // a line each
  std::string remarks;
  std::uint64_t image_bytes = 0;
  std::uint64_t live_bytes = 0;         // of those, before the threads were parked
  std::chrono::microseconds stopped{};  // from `parked` to `go`
};

Outcome hop(const Options& options = {});

// Returns here, and again with `moved` in the process that restart() makes.
Outcome checkpoint(const Options& options = {});
// Ends this process, and rebuilds the latest checkpoint with its files rewound.
[[noreturn]] void restart();
// Rebuilds it up to `ready`, ends that process, and returns the failures.
std::string try_restart();
// The latest checkpoint's stream, without the offer. A test may change it.
std::string image_path();

// A line each.
std::string obstacles(bool checkpoint = false);

// Empty at first, and removed at the end.
std::string scratch_folder();

}  // namespace shoal::rig
