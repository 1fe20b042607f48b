#include "runtime/daemon/rank_stdio.hpp"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <termios.h>

#include <cstring>
#include <filesystem>

#include "base/error.hpp"
#include "runtime/io/blocking.hpp"
#include "runtime/io/child.hpp"

namespace shoal::runtime {
namespace {

constexpr std::int64_t read_bytes_max = 64 << 10;
constexpr std::int64_t block_bytes = 4 << 10;     // reads keep to stdio's blocks; see LineMerger
constexpr std::size_t drain_bytes_max = 1 << 20;  // the most that a pipe can be made to hold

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

}  // namespace

OutputRelay::OutputRelay(EventLoop& loop, const HostPlan& plan, std::uint32_t index,
                         control::Stream stream, const SendReport& send)
    : send_(send), index_(index), stream_(stream), window_bytes_(plan.output_window_bytes) {
  const bool is_output = stream == control::Stream::output;
  if (!plan.output_folder.empty()) {
    file_ = make_output_folder(plan, index) + (is_output ? "/stdout" : "/stderr");
    copy_to_file("", O_TRUNC);
  }
  std::optional<Pipe> pipe;
  if (is_output && plan.terminal.present) pipe = make_terminal(plan.terminal);
  if (!pipe) pipe = make_pipe();
  rank_end_ = std::move(pipe->write_end);
  source_.emplace(loop, std::move(pipe->read_end));
  await_output();
}

void OutputRelay::acknowledge(std::uint32_t window_bytes) {
  window_bytes_ += window_bytes;
  await_output();
}

void OutputRelay::lift_window() {
  window_bytes_ = INT64_MAX;
  await_output();
}

void OutputRelay::await_output() {
  if (!source_ || window_bytes_ < block_bytes) return;
  source_->when_readable([this] {
    if (window_bytes_ < block_bytes) return;
    forward(std::min(window_bytes_ / block_bytes * block_bytes, read_bytes_max));
    await_output();
  });
}

void OutputRelay::drain() {
  for (std::size_t total = 0; source_ && total < drain_bytes_max;) {
    const std::size_t size = forward(read_bytes_max);
    if (size == 0) break;
    total += size;
  }
  if (std::exchange(line_open_, false)) send_(control::Output{index_, stream_, {}});
}

std::size_t OutputRelay::forward(std::size_t bytes_max) {
  std::array<char, read_bytes_max> buffer;
  const ssize_t size = ::read(source_->get(), buffer.data(), bytes_max);
  if (size < 0 && errno == EAGAIN) return 0;
  if (size <= 0) {  // a terminal ends with EIO
    source_.reset();
    if (std::exchange(line_open_, false)) send_(control::Output{index_, stream_, {}});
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

Fd InputRelay::add_reader() {
  Pipe pipe = make_pipe();
  readers_.emplace_back(loop_, std::move(pipe.write_end));
  return std::move(pipe.read_end);
}

void InputRelay::write(std::string bytes) {
  piece_ = std::move(bytes);
  if (piece_.empty()) readers_.clear();
  readers_behind_ = readers_.size();
  if (readers_.empty()) return send_(control::InputTaken{false});
  for (auto reader = readers_.begin(); reader != readers_.end();) {
    reader->written = 0;
    write_to(reader++);
  }
}

void InputRelay::write_to(std::list<Reader>::iterator reader) {
  const ssize_t size =
      ::write(reader->pipe.get(), piece_.data() + reader->written, piece_.size() - reader->written);
  if (size > 0) reader->written += size;
  if (size < 0 && errno != EAGAIN) {
    readers_.erase(reader);
  } else if (reader->written < piece_.size()) {
    return reader->pipe.when_writable([this, reader] { write_to(reader); });
  }
  if (--readers_behind_ == 0) send_(control::InputTaken{!readers_.empty()});
}

}  // namespace shoal::runtime
