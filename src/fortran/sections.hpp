// The buffers of mpi_f08, which may be sections of arrays, with gaps.
#pragma once

#include <cstddef>
#include <memory>

#include "fortran/sentinels.hpp"

namespace shoal::fortran {

// How gfortran, from version 8 on, passes an array of any type and rank.
struct Descriptor {
  struct Dimension {
    std::ptrdiff_t stride;  // in spans
    std::ptrdiff_t lower_bound;
    std::ptrdiff_t upper_bound;
  };

  std::byte* base;
  std::ptrdiff_t offset;
  std::ptrdiff_t element_bytes;
  int version;
  unsigned char rank;
  unsigned char type;
  short attribute;
  std::ptrdiff_t span_bytes;
  Dimension dimensions[15];  // only `rank` of them are there
};

inline void* address_in_c(const Descriptor* array) { return address_in_c(array->base); }

// For a call that is done with the buffer when it returns. A section goes through a copy.
class Copied {
 public:
  enum Direction { in, out };

  Copied(const Descriptor* array, Direction direction);
  Copied(const Copied&) = delete;
  ~Copied();
  operator void*() const { return copy_ ? copy_.get() : address_in_c(&array_); }

 private:
  const Descriptor& array_;
  Direction direction_;
  std::unique_ptr<std::byte[]> copy_;
};

// For a call that gives a request, where no datatype can stand in for a section. The operation
// works on a copy, which the request keeps in step with the section, whichever language ends it.
class Staging {
 public:
  Staging() = default;
  Staging(const Staging&) = delete;
  ~Staging() {
    if (stand_ins_) [[unlikely]]
      hear(stand_ins_, MPII_REQUEST_GONE);
  }

  void* address_of(const Descriptor* array, Copied::Direction direction);
  // After the call, whose code it passes on.
  int hand_over(int code, const int* request) {
    if (stand_ins_ && code == MPI_SUCCESS) [[unlikely]]
      give_to(*request);
    return code;
  }

 private:
  struct StandIn;
  static void hear(void* stand_ins, int event);
  void give_to(int request);

  StandIn* stand_ins_ = nullptr;  // owns the first, and each the next
};

// For a call that keeps a buffer, and has a count and a datatype for all of it. A section becomes
// one element of a new datatype. If none can describe it, it goes to `staging`, or without that is
// refused as by contiguous().
class Described {
 public:
  // `what` names the buffer to the user.
  Described(const Descriptor* array, MPI_Count count, MPI_Datatype given, const char* what,
            Staging* staging = nullptr, Copied::Direction direction = Copied::in);
  Described(const Described&) = delete;
  ~Described();

  template <class Count>
  Count count(Count given) const {
    return is_new_ ? 1 : given;
  }

  void* base;
  MPI_Datatype type;

 private:
  bool is_new_ = false;
};

// For one that keeps it, and where nothing can stand in. For a section it says so, and gives a null
// pointer, which the call then refuses.
void* contiguous(const Descriptor* array, const char* what);

}  // namespace shoal::fortran
