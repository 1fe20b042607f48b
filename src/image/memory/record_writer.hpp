// Writes records, and this process's pages, to an image's stream. Only the constructor allocates.
// After a failure of the stream it drops all that it is given, and flush() says so.
#pragma once

#include "base/mapping.hpp"
#include "image/memory/ranges.hpp"
#include "image/memory/records.hpp"
#include "image/reporter.hpp"

namespace shoal::image {

class RecordWriter {
 public:
  RecordWriter(int stream, int tether);

  void write(Order order, Range range, Record details = {});
  // What follows a record, up to the size of a vdso.
  void append(const void* data, std::size_t bytes);

  enum class Onto {
    zeros,
    old_copy,  // anonymous memory
    file,
  };
  enum class Source {
    changing,  // any thread may unmap the pages meanwhile, or any process cut their file short
    still,
  };
  // Returns the part, from the first page that could not be read, that it has not written.
  Range write_pages(Range range, Onto onto, Source source = Source::changing);

  // Sets errno on failure.
  bool flush();
  bool failed() const { return error_ != 0; }

  // Tells the daemon, unless it has just been told.
  void report_progress() { reporter_.progress(image_bytes_); }
  std::uint64_t& image_bytes() { return image_bytes_; }

 private:
  std::byte* room_for(std::size_t bytes);
  std::size_t read_memory(std::byte* to, Range from) const;
  bool send(const void* data, std::size_t bytes, int flags);
  bool write_in_place(Range range, Onto onto);
  std::size_t write_chunk(Range range, Onto onto);

  int stream_;
  Reporter reporter_;
  Fd memory_;
  Mapping buffer_;
  std::size_t used_ = 0;
  int error_ = 0;
  std::uint64_t image_bytes_ = 0;
};

}  // namespace shoal::image
