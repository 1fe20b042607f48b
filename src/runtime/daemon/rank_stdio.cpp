#include "runtime/daemon/rank_stdio.hpp"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <termios.h>

#include <algorithm>
#include <cstring>
#include <filesystem>

#include "base/error.hpp"
#include "runtime/io/blocking.hpp"
#include "runtime/io/child.hpp"

namespace shoal::runtime {
namespace {

constexpr std::int64_t read_bytes_max = 64 << 10;
constexpr std::int64_t stdio_block_bytes = 4 << 10;  // reads keep to these; see LineMerger
constexpr std::size_t drain_bytes_max = 1 << 20;     // the most that a pipe can be made to hold

// On a terminal, C's stdio writes line by line. Empty if the host has none to spare.
std::optional<Pipe> make_terminal(const Terminal& model) {
  Fd master(::posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC));
  if (!master || ::unlockpt(master.get()) != 0) return std::nullopt;
  Fd slave(::ioctl(master.get(), TIOCGPTPEER, O_RDWR | O_NOCTTY | O_CLOEXEC));
  termios modes{};
  if (!slave || ::tcgetattr(slave.get(), &modes) != 0) return std::nullopt;
  ::cfmakeraw(&modes);
  ::tcsetattr(slave.get(), TCSANOW, &modes);
  const winsize size{model.rows, model.columns, 0, 0};
  ::ioctl(slave.get(), TIOCSWINSZ, &size);
  return Pipe{std::move(master), std::move(slave)};
}

// Open MPI 4's layout, which scripts that use the flag expect.
std::string make_output_folder(const HostPlan& plan, std::uint32_t index) {
  const std::size_t digits = std::to_string(plan.size).size();
  std::string folder = text("{}/1/rank.{:0{}}", plan.output_folder, index, digits);
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (error) fail(ErrorClass::io, "cannot make '{}': {}", printable(folder), error.message());
  return folder;
}

// Holding it all along would hide that the rank has closed its own.
Fd read_end_of(int write_end) {
  return Fd(::open(text("/proc/self/fd/{}", write_end).c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
}

std::string peek_into(int pipe) {
  int size = 0;
  if (::ioctl(pipe, FIONREAD, &size) != 0) fail_with_errno("cannot look into standard input");
  std::string bytes(size, '\0');
  if (size == 0) return bytes;
  const Pipe copy = make_pipe();
  ::fcntl(copy.write_end.get(), F_SETPIPE_SZ, ::fcntl(pipe, F_GETPIPE_SZ));
  if (::tee(pipe, copy.write_end.get(), size, SPLICE_F_NONBLOCK) != size ||
      !read_exactly(copy.read_end.get(), bytes.data(), size)) {
    fail(ErrorClass::other, "cannot copy the {} unread bytes of standard input", size);
  }
  return bytes;
}

}  // namespace

RankStreams::RankStreams(const HostPlan& plan, bool reads_input) {
  Pipe input = reads_input ? make_pipe() : Pipe{open_null_device(), {}};
  std::optional<Pipe> output = plan.terminal.present ? make_terminal(plan.terminal) : std::nullopt;
  if (!output) output = make_pipe();
  Pipe error = make_pipe();
  ranks_ends = {std::move(input.read_end), std::move(output->write_end),
                std::move(error.write_end)};
  own_ends = {std::move(input.write_end), std::move(output->read_end), std::move(error.read_end)};
  for (std::size_t i = 0; i < ranks_ends.size(); ++i) {
    struct stat status {};
    if (own_ends.at(i)) ::fstat(ranks_ends.at(i).get(), &status);
    identities.at(i) = {status.st_dev, status.st_ino};
  }
}

// Output.

OutputRelay::OutputRelay(EventLoop& loop, const HostPlan& plan, std::uint32_t index,
                         control::Stream stream, Fd source, bool continued, const SendReport& send)
    : send_(send),
      index_(index),
      stream_(stream),
      window_bytes_max_(plan.output_window_bytes),
      source_(std::in_place, loop, std::move(source)),
      line_open_(continued) {
  if (!control::is_candidate(index)) open_file(plan, continued);
  await_output();
}

void OutputRelay::open_file(const HostPlan& plan, bool continued) {
  if (plan.output_folder.empty()) return;
  const bool is_output = stream_ == control::Stream::output;
  file_ = make_output_folder(plan, index_) + (is_output ? "/stdout" : "/stderr");
  copy_to_file("", continued ? O_APPEND : O_TRUNC);
}

// No more receipts will come for the candidate.
void OutputRelay::promote(const HostPlan& plan, std::uint32_t index, bool continued) {
  end_line();
  index_ = index;
  line_open_ = continued;
  open_file(plan, continued);
  acknowledge(window_bytes_max_ - window_bytes_);
}

// Receipts follow a rank that moves, so some are for what another relay has sent.
void OutputRelay::acknowledge(std::uint32_t window_bytes) {
  window_bytes_ = std::min(window_bytes_ + window_bytes, window_bytes_max_);
  await_output();
}

void OutputRelay::lift_window() {
  window_bytes_ = INT64_MAX;
  await_output();
}

void OutputRelay::await_output() {
  if (!source_ || window_bytes_ < stdio_block_bytes) return;
  source_->when_readable([this] {
    if (window_bytes_ < stdio_block_bytes) return;
    forward(std::min(window_bytes_ / stdio_block_bytes * stdio_block_bytes, read_bytes_max));
    await_output();
  });
}

void OutputRelay::drain() {
  for (std::size_t total = 0; source_ && total < drain_bytes_max;) {
    const std::size_t size = forward(read_bytes_max);
    if (size == 0) break;
    total += size;
  }
  end_line();
}

void OutputRelay::end_line() {
  if (std::exchange(line_open_, false) && !handed_over_)
    send_(control::Output{index_, stream_, {}});
}

std::size_t OutputRelay::forward(std::size_t bytes_max) {
  std::array<char, read_bytes_max> buffer;
  const ssize_t size = ::read(source_->get(), buffer.data(), bytes_max);
  if (size < 0 && errno == EAGAIN) return 0;
  if (size <= 0) {  // a terminal ends with EIO
    source_.reset();
    end_line();
    return 0;
  }
  std::string bytes(buffer.data(), size);
  if (!file_.empty()) copy_to_file(bytes, O_APPEND);
  window_bytes_ -= size + control::output_overhead_bytes;
  line_open_ = bytes.back() != '\n';
  send_(control::Output{index_, stream_, std::move(bytes)});
  return size;
}

// The file is not kept open, so that the flag does not cost two descriptors a rank.
void OutputRelay::copy_to_file(std::string_view bytes, int open_flags) {
  const Fd file(::open(file_.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC | open_flags, 0666));
  if (file && write_all(file.get(), bytes)) return;
  const char* cause = std::strerror(errno);
  send_(control::Trouble{1, text("cannot write '{}': {}", printable(file_), cause)});
  file_.clear();
}

// Input.

void InputRelay::add_reader(std::uint32_t index, Fd pipe, const control::UnreadInput& first) {
  Reader& reader = readers_[index];
  reader.pipe.emplace(loop_, std::move(pipe));
  reader.waiting = first;
  write_to(index);
}

void InputRelay::remove_reader(std::uint32_t index) {
  readers_.erase(index);
  answer();
}

void InputRelay::write(const control::Input& piece) {
  for (auto entry = readers_.begin(); entry != readers_.end();) {
    auto& [index, reader] = *entry++;
    if (!reader.pipe) continue;
    if (!reader.waiting.ended) reader.waiting = {reader.waiting.bytes + piece.bytes, piece.ended};
    write_to(index);
  }
  ++answers_due_;
  answer();
}

void InputRelay::write_to(std::uint32_t index) {
  Reader& reader = readers_.at(index);
  std::string& bytes = reader.waiting.bytes;
  const ssize_t size = ::write(reader.pipe->get(), bytes.data(), bytes.size());
  if (size < 0 && errno != EAGAIN) return remove_reader(index);
  if (size > 0) bytes.erase(0, size);
  if (!bytes.empty()) return reader.pipe->when_writable([this, index] { write_to(index); });
  if (reader.waiting.ended) {
    reader.rest = read_end_of(reader.pipe->get());
    reader.pipe.reset();
  }
  answer();
}

void InputRelay::answer() {
  if (answers_due_ == 0) return;
  bool wanted = false;
  for (const auto& [index, reader] : readers_) {
    if (!reader.waiting.bytes.empty()) return;
    wanted |= !reader.waiting.ended;
  }
  for (; answers_due_ > 0; --answers_due_) send_(control::InputTaken{wanted});
}

control::UnreadInput InputRelay::unread(std::uint32_t index) const {
  const auto entry = readers_.find(index);
  if (entry == readers_.end()) return {{}, true};
  const Reader& reader = entry->second;
  const Fd opened = reader.pipe ? read_end_of(reader.pipe->get()) : Fd();
  const std::string in_pipe = peek_into(reader.pipe ? opened.get() : reader.rest.get());
  return {in_pipe + reader.waiting.bytes, reader.waiting.ended};
}

}  // namespace shoal::runtime
