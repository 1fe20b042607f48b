#include "runtime/io/capture.hpp"

#include <sys/mman.h>
#include <sys/wait.h>

#include <cstring>

#include "base/error.hpp"
#include "base/words.hpp"
#include "runtime/io/blocking.hpp"
#include "runtime/io/child.hpp"

namespace shoal::runtime {
namespace {

constexpr std::size_t captured_output_bytes_max = 64 << 20;
constexpr std::size_t complaint_bytes_max = 1 << 10;

std::string read_up_to(int fd, std::size_t bytes_max) {
  std::string bytes;
  std::array<char, 1 << 16> piece;
  while (bytes.size() < bytes_max) {
    const ssize_t size =
        read_some(fd, piece.data(), std::min(piece.size(), bytes_max - bytes.size()));
    if (size <= 0) break;
    bytes.append(piece.data(), size);
  }
  return bytes;
}

}  // namespace

std::string output_of(std::vector<std::string> command, const Environment& environment,
                      const std::string& folder) {
  Pipe output = make_pipe();
  const Fd null = open_null_device();
  const Fd complaints(::memfd_create("complaints", MFD_CLOEXEC));  // a second pipe could fill up
  if (!complaints) fail_with_errno("cannot make a file in memory");
  ChildSpec spec;
  spec.program = command.at(0);
  spec.arguments = std::move(command);
  spec.environment = environment;
  spec.working_directory = folder;
  // Ours may have the standard numbers, if the user has closed those.
  std::array ends{duplicate(null.get(), 3), duplicate(output.write_end.get(), 3),
                  duplicate(complaints.get(), 3)};
  spec.descriptors = {ends[0].get(), ends[1].get(), ends[2].get()};
  ::getrlimit(RLIMIT_NOFILE, &spec.descriptor_limit);
  const Child child = start_child(spec);
  if (child.error != 0) {
    fail(ErrorClass::other, "cannot run {}: {}", spec.program, std::strerror(child.error));
  }
  output.write_end.reset();
  ends[1].reset();
  std::string answer = read_up_to(output.read_end.get(), captured_output_bytes_max);
  output.read_end.reset();
  int status = 0;
  while (::waitpid(child.pid, &status, 0) < 0 && errno == EINTR) continue;
  ::lseek(complaints.get(), 0, SEEK_SET);
  const std::string complaint = read_up_to(complaints.get(), complaint_bytes_max);
  if (status == 0 && (!answer.empty() || complaint.empty())) return answer;
  fail(ErrorClass::other, "{} failed{}{}", spec.program, complaint.empty() ? "" : ": ",
       printable(comma_list(split(complaint, "\n"))));
}

}  // namespace shoal::runtime
