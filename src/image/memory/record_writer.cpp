#include "image/memory/record_writer.hpp"

#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include <cerrno>
#include <cstring>

#include "image/parked.hpp"

namespace shoal::image {
namespace {

constexpr std::size_t fill_bytes_max = Record::fill_pages_max * page_bytes;

bool is_zero_page(const std::byte* page) {
  static constexpr std::array<std::byte, page_bytes> zeros{};
  return std::memcmp(page, zeros.data(), page_bytes) == 0;
}

// For the program's own pages, parts of which a sanitizer may have marked.
__attribute__((no_sanitize("address", "thread"))) bool has_zero_page(Range range) {
  for (std::uint64_t page = range.start; page < range.end; page += page_bytes) {
    const auto* word = reinterpret_cast<const std::uint64_t*>(page);
    const auto* const end = word + page_bytes / sizeof *word;
    while (word != end && *word == 0) ++word;
    if (word == end) return true;
  }
  return false;
}

Order fill_order(RecordWriter::Onto onto) {
  return onto == RecordWriter::Onto::zeros ? Order::fill : Order::refill;
}

}  // namespace

RecordWriter::RecordWriter(int stream, int tether)
    : stream_(stream),
      reporter_(tether),
      memory_(::open("/proc/thread-self/mem", O_RDONLY | O_CLOEXEC)),
      buffer_(Mapping::anonymous(fill_bytes_max + 16 * page_bytes)) {
  if (memory_) mark_as_shoals(memory_.get());
}

std::byte* RecordWriter::room_for(std::size_t bytes) {
  if (used_ + bytes > buffer_.size()) flush();
  return buffer_.data() + used_;
}

void RecordWriter::append(const void* data, std::size_t bytes) {
  std::memcpy(room_for(bytes), data, bytes);
  used_ += bytes;
}

void RecordWriter::write(Order order, Range range, Record details) {
  details.order = order;
  details.start = range.start;
  details.bytes = range.bytes();
  append(&details, sizeof details);
}

// Through the kernel, which does not fault, and past any sanitizer. The first way is quicker. The
// second also reads protected pages, and works where a container forbids the first.
std::size_t RecordWriter::read_memory(std::byte* to, Range from) const {
  const iovec local{to, from.bytes()};
  const iovec remote{reinterpret_cast<void*>(from.start), from.bytes()};
  long got = ::syscall(SYS_process_vm_readv, ::syscall(SYS_gettid), &local, 1L, &remote, 1L, 0L);
  if (got <= 0) got = ::syscall(SYS_pread64, memory_.get(), to, from.bytes(), from.start);
  return got > 0 ? got / page_bytes * page_bytes : 0;
}

// One record, for as much of the range as can be read.
std::size_t RecordWriter::write_chunk(Range range, Onto onto) {
  std::byte* const header = room_for(sizeof(Record) + range.bytes());
  std::byte* const pages = header + sizeof(Record);
  Record record{
      .order = fill_order(onto), .start = range.start, .bytes = read_memory(pages, range)};
  std::byte* kept_end = pages;
  for (std::size_t i = 0; i < record.bytes / page_bytes; ++i) {
    const std::byte* page = pages + i * page_bytes;
    if (onto != Onto::file && is_zero_page(page)) continue;
    if (page != kept_end) std::memcpy(kept_end, page, page_bytes);
    kept_end += page_bytes;
    record.value |= 1ULL << i;
  }
  if (record.value != 0 || (record.bytes != 0 && onto == Onto::old_copy)) {
    std::memcpy(header, &record, sizeof record);
    used_ += kept_end - header;
  }
  return record.bytes;
}

// One record with no copy of ours, if the range fills it and is plain to read. The advice fails for
// a page that would fault.
bool RecordWriter::write_in_place(Range range, Onto onto) {
  auto* const pages = reinterpret_cast<void*>(range.start);
  if (range.bytes() != fill_bytes_max || ::madvise(pages, range.bytes(), MADV_POPULATE_READ) != 0 ||
      has_zero_page(range)) {
    return false;
  }
  static_assert(Record::fill_pages_max == 64);
  write(fill_order(onto), range, {.value = UINT64_MAX});
  send(buffer_.data(), std::exchange(used_, 0), MSG_MORE);
  send(pages, range.bytes(), 0);
  return true;
}

Range RecordWriter::write_pages(Range range, Onto onto, Source source) {
  const auto buffer_start = reinterpret_cast<std::uint64_t>(buffer_.data());
  const Range buffer{buffer_start, buffer_start + buffer_.size()};
  for (report_progress(); !range.empty() && !failed(); report_progress()) {
    Range chunk = range.within({range.start, range.start + fill_bytes_max});
    if (chunk.overlaps(buffer)) chunk.end = buffer.start;
    if (chunk.empty()) {
      range.start = buffer.end;
    } else if (source == Source::still && write_in_place(chunk, onto)) {
      range.start = chunk.end;
    } else if (const std::size_t bytes = write_chunk(chunk, onto)) {
      range.start += bytes;
    } else {
      return range;
    }
  }
  return {};
}

bool RecordWriter::send(const void* data, std::size_t bytes, int flags) {
  if (!failed() && !send_all(stream_, data, bytes, flags)) error_ = errno;
  image_bytes_ += bytes;
  errno = error_;
  return !failed();
}

bool RecordWriter::flush() { return send(buffer_.data(), std::exchange(used_, 0), 0); }

}  // namespace shoal::image
