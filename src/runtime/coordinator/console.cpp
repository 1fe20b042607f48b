#include "runtime/coordinator/console.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <array>
#include <thread>

#include "base/error.hpp"
#include "runtime/io/blocking.hpp"

namespace shoal::runtime {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t kept_input_mebibytes_max = 256;

bool in_background() {
  const pid_t foreground = ::tcgetpgrp(STDIN_FILENO);
  return foreground > 0 && foreground != ::getpgrp();
}

// Empty at the end. The caller blocks SIGTTIN, so in the background of a terminal the read fails
// instead of stopping the process. No event tells of a return to the foreground.
std::string read_input() {
  std::array<char, 64 << 10> buffer;
  for (bool retried = false;; retried = true) {
    const ssize_t size = read_some(STDIN_FILENO, buffer.data(), buffer.size());
    if (size >= 0) return {buffer.data(), static_cast<std::size_t>(size)};
    if (errno != EIO || (retried && !in_background())) return {};
    while (in_background()) std::this_thread::sleep_for(200ms);
  }
}

}  // namespace

OutputSink::OutputSink(EventLoop& loop, int fd, LineMerger merger, Listener& listener)
    : fd_(fd), merger_(std::move(merger)), listener_(listener), writer_(loop), timer_(loop) {}

void OutputSink::add(const control::Output& output, std::uint32_t label) {
  merger_.add(output, Clock::now(), label);
  pump();
}

void OutputSink::add_message(const std::string& line) {
  merger_.add_message(line);
  pump();
}

void OutputSink::close() {
  merger_.close();
  pump();
}

void OutputSink::pump() {
  if (writer_.busy()) return;
  const auto now = Clock::now();
  LineMerger::Batch batch = merger_.take(now);
  for (const control::OutputTaken& receipt : batch.receipts) listener_.output_taken(receipt);
  if (batch.bytes.empty()) {
    if (const auto deadline = merger_.deadline()) timer_.set(*deadline - now, [this] { pump(); });
    return;
  }
  const auto error = std::make_shared<int>(0);
  writer_.run(
      [fd = fd_, discard = failed_, bytes = std::move(batch.bytes), error] {
        if (!discard && !write_all(fd, bytes)) *error = errno;
      },
      [this, error] {
        if (*error != 0) {
          failed_ = true;
          listener_.output_failed(fd_, *error);
        }
        pump();
        listener_.output_written();
      });
}

void InputSource::begin(const std::set<HostId>& hosts) {
  hosts_ = hosts;
  pump();
}

void InputSource::taken(HostId host, bool wanted) {
  if (const auto due = behind_.find(host); due != behind_.end()) behind_.erase(due);
  if (!wanted && !behind_.contains(host)) hosts_.erase(host);
  pump();
}

void InputSource::forget(HostId host) {
  behind_.erase(host);
  taken(host, false);
}

void InputSource::follow(std::optional<HostId> host) {
  --holds_;
  if (host) {
    hosts_.insert(*host);
    send(*host, {});
  }
  pump();
}

void InputSource::mark() {
  since_mark_.emplace();
  bytes_since_mark_ = 0;
}

void InputSource::rewind() {
  if (!since_mark_) {
    fail(ErrorClass::other,
         "the job cannot go back: it has read more than {} MiB of standard input since",
         kept_input_mebibytes_max);
  }
  unsent_.insert(unsent_.begin(), since_mark_->begin(), since_mark_->end());
  mark();
  hosts_.clear();
  behind_.clear();
  holds_ = 0;
}

void InputSource::send(HostId host, const control::Input& piece) {
  behind_.insert(host);
  send_(host, piece);
}

void InputSource::pump() {
  if (holds_ > 0 || hosts_.empty() || !behind_.empty()) return;
  if (!unsent_.empty()) {
    for (const HostId host : hosts_) send(host, unsent_.front());
    bytes_since_mark_ += unsent_.front().bytes.size();
    if (bytes_since_mark_ > kept_input_mebibytes_max << 20) since_mark_.reset();
    if (since_mark_) since_mark_->push_back(std::move(unsent_.front()));
    return unsent_.pop_front();
  }
  if (reader_.busy()) return;
  const auto bytes = std::make_shared<std::string>();
  reader_.run([bytes] { *bytes = read_input(); },
              [this, bytes] {
                const bool ended = bytes->empty();
                unsent_.push_back({std::move(*bytes), ended});
                pump();
              });
}

bool output_and_error_meet() {
  struct stat output {};
  struct stat error {};
  return ::fstat(STDOUT_FILENO, &output) == 0 && ::fstat(STDERR_FILENO, &error) == 0 &&
         output.st_dev == error.st_dev && output.st_ino == error.st_ino;
}

void fill_standard_descriptors() {
  for (int fd = 0; fd < 3; ++fd) {
    if (::fcntl(fd, F_GETFD) < 0) ::open("/dev/null", O_RDWR);  // takes the lowest free number
  }
}

}  // namespace shoal::runtime
