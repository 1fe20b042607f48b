// Memory that Shoal allocates for a window: some guards, and then the data.
#pragma once

#include <optional>

#include "base/ids.hpp"
#include "base/mapping.hpp"
#include "mpi/rma/guard.hpp"

namespace shoal::mpi::rma {

// What a process on the same host needs in order to map a segment. It travels as plain bytes.
struct Loan {
  std::int32_t process = 0;
  std::int32_t descriptor = -1;
  std::uint64_t token = 0;
  Count bytes = 0;
  Count data_offset = 0;
};

class Segment {
 public:
  struct Shape {
    int guards = 1;
    Count data_bytes = 0;
    Count alignment = 1;
  };

  // Both throw ErrorClass::no_mem. A lendable one holds a descriptor until stop_lending().
  static Segment make_private(Shape shape);
  static Segment make_lendable(Shape shape);
  // Nothing if this process cannot reach it.
  static std::optional<Segment> borrow(const Loan& loan);

  bool is_lendable() const { return static_cast<bool>(file_); }
  Loan loan() const;
  void stop_lending() { file_.reset(); }

  Guard& guard(int number) const { return reinterpret_cast<Guard*>(memory_.data())[number + 1]; }
  std::byte* data() const { return memory_.data() + data_offset_; }

 private:
  Segment(Mapping memory, Fd file, Count data_offset)
      : memory_(std::move(memory)), file_(std::move(file)), data_offset_(data_offset) {}
  static Segment make(Shape shape, bool lendable);
  // It stands before the guards, and tells the segment from any that a stale loan might lead to.
  std::uint64_t& token() const { return *reinterpret_cast<std::uint64_t*>(memory_.data()); }

  Mapping memory_;
  Fd file_;
  Count data_offset_;
};

}  // namespace shoal::mpi::rma
