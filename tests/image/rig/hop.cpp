#include "hop.hpp"

#include <gtest/gtest.h>
#include <sys/stat.h>

#include <cstdio>
#include <cstdlib>
#include <thread>

#include "base/error.hpp"
#include "image/parked.hpp"
#include "image/saver.hpp"
#include "requests.hpp"

namespace shoal::rig {
namespace {

std::string driver_folder() {
  const char* folder = std::getenv(folder_variable);
  if (!folder) fail(ErrorClass::other, "run this under image_driver");
  return folder;
}

Fd dial() {
  Fd socket(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const sockaddr_un address = address_in(driver_folder());
  while (::connect(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) !=
         0) {
    if (errno != EINTR) fail_with_errno("cannot reach the driver");
  }
  return socket;
}

Fd ask(const Request& request) {
  Fd socket = dial();
  image::send_all(socket.get(), &request, sizeof request);
  return socket;
}

Report ask_for_report(Request::Kind kind) {
  Report report;
  if (!image::receive_all(ask({kind}).get(), &report, sizeof report)) {
    fail_with_errno("the driver gave no report");
  }
  return report;
}

std::array<image::FileIdentity, 3> standard_streams() {
  std::array<image::FileIdentity, 3> streams{};
  for (int i = 0; i < 3; ++i) {
    struct stat status {};
    ::fstat(i, &status);
    streams.at(i) = {status.st_dev, status.st_ino};
  }
  return streams;
}

// Before a test can change them. The driver gives the same ones to every process.
const std::array<image::FileIdentity, 3> first_streams = standard_streams();

std::string as_lines(const image::Failures& failures) {
  std::string lines;
  for (const std::string& failure : failures) lines += failure + '\n';
  return lines;
}

image::Saver::Result save(Request::Kind kind, const Options& options) {
  if (options.before_offer) options.before_offer();
  Request request{kind, options.taken_back, options.uptime_shift};
  append(request.lacks, options.lacks);
  append(request.meanwhile, options.meanwhile);
  Fd tether = ask(request);
  image::Saver saver(dial(), std::move(tether),
                     {.checkpoint = kind == Request::Kind::checkpoint, .streams = first_streams});
  image::Failures failures = saver.offer();
  if (!failures.empty()) return {failures, {}};
  if (options.after_offer) options.after_offer();
  if (kind == Request::Kind::move && options.live_copy) failures = saver.copy_while_running();
  if (!failures.empty()) return {failures, {}};
  if (options.before_stop) options.before_stop();
  return saver.stop_and_copy();
}

Outcome run(Request::Kind kind, const Options& options) {
  std::fflush(stdout);
  image::Saver::Result result;
  const auto work = [&] { result = save(kind, options); };
  if (options.on_this_thread) {
    work();
  } else {
    std::thread(work).join();
  }
  const Report report = ask_for_report(Request::Kind::report);
  return {static_cast<bool>(result.new_tether),
          report.failures.data() + as_lines(result.failures),
          report.remarks.data(),
          report.image_bytes,
          report.live_bytes,
          std::chrono::microseconds(report.stopped_us)};
}

}  // namespace

Outcome hop(const Options& options) { return run(Request::Kind::move, options); }

Outcome checkpoint(const Options& options) { return run(Request::Kind::checkpoint, options); }

void restart() {
  std::fflush(stdout);
  // What this process has found would be forgotten.
  if (testing::Test::HasFailure()) std::_Exit(1);
  ask({Request::Kind::restart});
  std::_Exit(0);
}

std::string try_restart() { return ask_for_report(Request::Kind::try_restart).failures.data(); }

std::string image_path() { return driver_folder() + "/image"; }

std::string obstacles(bool checkpoint) {
  return as_lines(image::find_obstacles({.checkpoint = checkpoint, .streams = first_streams}));
}

std::string scratch_folder() { return driver_folder() + "/scratch"; }

}  // namespace shoal::rig
