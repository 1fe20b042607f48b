#include "mpi/rma/segment.hpp"

#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/sysinfo.h>

#include <algorithm>
#include <array>

#include "base/error.hpp"
#include "base/secret.hpp"

namespace shoal::mpi::rma {
namespace {

constexpr Count page_bytes = 4096;

// Pages are only found when they are touched, and by then it is too late to fail.
void check_room(Count bytes) {
  struct sysinfo host {};
  ::sysinfo(&host);
  const auto room = static_cast<Count>((host.totalram + host.totalswap) * host.mem_unit);
  if (bytes > room) fail(ErrorClass::no_mem, "the host has only {} bytes", room);
}

Fd memory_file(Count bytes) {
  // Passing this limit would raise SIGXFSZ.
  if (rlimit limit{}; ::getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < rlim_t(bytes)) {
    fail(ErrorClass::no_mem, "the limit on file sizes (ulimit -f) is {} bytes", limit.rlim_cur);
  }
  Fd file(::memfd_create(lent_memory_name, MFD_CLOEXEC));
  if (!file || ::ftruncate(file.get(), bytes) != 0) fail_with_errno("cannot make a memory file");
  return file;
}

}  // namespace

Segment Segment::make_private(Shape shape) { return make(shape, false); }
Segment Segment::make_lendable(Shape shape) { return make(shape, true); }

Segment Segment::make(Shape shape, bool lendable) try {
  check_room(std::max(shape.data_bytes, shape.alignment));
  const Count head_bytes = (shape.guards + 1) * Count{sizeof(Guard)};
  const Count alignment = std::max(shape.alignment, page_bytes);
  const Count bytes = head_bytes + alignment + shape.data_bytes;
  Fd file = lendable ? memory_file(bytes) : Fd();
  Mapping memory = lendable ? Mapping::shared(file, bytes) : Mapping::anonymous(bytes);
  const auto start = reinterpret_cast<Count>(memory.data());
  const Count data = (start + head_bytes + alignment - 1) / alignment * alignment;
  Segment segment(std::move(memory), std::move(file), data - start);
  segment.token() = random_number();
  return segment;
} catch (const Error& error) {
  fail(ErrorClass::no_mem, "there is no room for a window of {} bytes: {}", shape.data_bytes,
       error.what());
}

Loan Segment::loan() const {
  return {::getpid(), file_.get(), token(), static_cast<Count>(memory_.size()), data_offset_};
}

std::optional<Segment> Segment::borrow(const Loan& loan) try {
  // In another namespace of process ids, the number may be that of any process.
  const std::string link = text("/proc/{}/fd/{}", loan.process, loan.descriptor);
  std::array<char, 64> name{};
  if (::readlink(link.c_str(), name.data(), name.size() - 1) < 0 ||
      !std::string_view(name.data()).starts_with(text("/memfd:{}", lent_memory_name))) {
    return std::nullopt;
  }
  const Fd file(::open(link.c_str(), O_RDWR | O_CLOEXEC));
  struct stat status {};
  if (!file || ::fstat(file.get(), &status) != 0 || status.st_size != loan.bytes) {
    return std::nullopt;
  }
  Segment segment(Mapping::shared(file, loan.bytes), Fd(), loan.data_offset);
  if (segment.token() != loan.token) return std::nullopt;
  return segment;
} catch (const Error&) {
  return std::nullopt;
}

}  // namespace shoal::mpi::rma
