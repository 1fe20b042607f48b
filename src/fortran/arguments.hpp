// Fortran's arguments, as C takes them. Each class is a temporary within one call, and its
// destructor gives Fortran what the call has written.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "fortran/sentinels.hpp"

namespace shoal::fortran {

inline void tell(int* ierror, int code) {
  if (ierror) *ierror = code;
}

#ifdef SHOAL_OPEN_MPI_ABI
template <class Handle>
Handle from_int(int value);
#define SHOAL_CONVERSIONS(HANDLE, NAME) \
  template <>                           \
  inline HANDLE from_int(int value) {   \
    return PMPI_##NAME##_f2c(value);    \
  }                                     \
  inline int to_int(HANDLE handle) { return PMPI_##NAME##_c2f(handle); }
SHOAL_CONVERSIONS(MPI_Comm, Comm)
SHOAL_CONVERSIONS(MPI_Datatype, Type)
SHOAL_CONVERSIONS(MPI_Errhandler, Errhandler)
SHOAL_CONVERSIONS(MPI_File, File)
SHOAL_CONVERSIONS(MPI_Group, Group)
SHOAL_CONVERSIONS(MPI_Info, Info)
SHOAL_CONVERSIONS(MPI_Message, Message)
SHOAL_CONVERSIONS(MPI_Op, Op)
SHOAL_CONVERSIONS(MPI_Request, Request)
SHOAL_CONVERSIONS(MPI_Session, Session)
SHOAL_CONVERSIONS(MPI_Win, Win)
#undef SHOAL_CONVERSIONS
#else
// A handle's integer is its own value.
template <class Handle>
Handle from_int(int value) {
  return (Handle)std::intptr_t{value};
}
template <class Handle>
int to_int(Handle handle) {
  return static_cast<int>((std::intptr_t)handle);
}
#endif

template <class Handle>
class Handles {
 public:
  Handles(int* values, MPI_Count count) : values_(values), count_(count) {
    if constexpr (!std::is_same_v<Handle, int>) convert();
  }
  Handles(const Handles&) = delete;
  ~Handles() {
    if constexpr (!std::is_same_v<Handle, int>) write_back();
  }

  operator Handle*() const {
    if constexpr (std::is_same_v<Handle, int>) return values_;
    return handles_;
  }

 private:
  static constexpr MPI_Count few = 16;

  [[gnu::noinline]] void convert() {
    handles_ = count_ <= few ? few_ : new Handle[count_];
    for (MPI_Count i = 0; i < count_; ++i) handles_[i] = from_int<Handle>(values_[i]);
  }
  // An array that is only read may be a constant.
  [[gnu::noinline]] void write_back() {
    for (MPI_Count i = 0; i < count_; ++i) {
      if (values_[i] != to_int(handles_[i])) values_[i] = to_int(handles_[i]);
    }
    if (handles_ != few_) delete[] handles_;
  }

  int* values_;
  MPI_Count count_;
  Handle* handles_ = nullptr;
  Handle few_[few];
};

// The lengths of arrays that no argument gives. Only the root's count in a spawn.
int remote_size(int comm);
std::pair<int, int> degrees(int comm);  // in and out
int at_root(int count, int root, int comm);
template <class Buffer>
int types_to_send(const Buffer* buffer, int comm) {
  return address_in_c(buffer) == MPI_IN_PLACE ? 0 : remote_size(comm);
}

// Without the blanks that pad it.
class Text {
 public:
  enum Trimming { at_end, both_ends };

  Text(const char* characters, std::size_t length, Trimming trimming = at_end);
  ~Text();
  operator const char*() const { return text_.c_str(); }

 private:
  std::string text_;
};

class TextOutput {
 public:
  TextOutput(char* characters, std::size_t length);
  TextOutput(const TextOutput&) = delete;
  ~TextOutput();
  operator char*() { return text_; }

 private:
  char* characters_;
  std::size_t length_;
  // No string is longer. The value of a hint that Shoal sets may have 1,024 characters, whatever
  // the ABI's MPI_MAX_INFO_VAL.
  char text_[std::max({MPI_MAX_LIBRARY_VERSION_STRING, MPI_MAX_PORT_NAME, 1024 + 1})];
};

// The room for a string, which in C includes the closing null.
class Room {
 public:
  explicit Room(int* place)
      : place_(place),
        bytes_(*place > 0 && *place < INT32_MAX ? *place + 1 : *place),
        given_(bytes_) {}
  Room(const Room&) = delete;
  ~Room() {
    if (bytes_ != given_) *place_ = bytes_ - 1;
  }
  operator int*() { return &bytes_; }

 private:
  int* place_;
  int bytes_;
  int given_;
};

// `count` strings, `stride` apart. With no count, a blank one is the last.
class Words {
 public:
  Words(const char* characters, std::size_t length, int count, int stride = 1);
  operator char**() { return pointers_.data(); }

  static constexpr int until_blank = -1;

 private:
  std::vector<std::string> words_;
  std::vector<char*> pointers_;
};

// The rows of an array of strings.
class WordLists {
 public:
  WordLists(const char* characters, std::size_t length, int count);
  operator char***() { return pointers_.empty() ? MPI_ARGVS_NULL : pointers_.data(); }
  char** only() { return pointers_.empty() ? MPI_ARGV_NULL : pointers_.front(); }

 private:
  std::vector<Words> lists_;
  std::vector<char**> pointers_;
};

// Fortran counts from 1. `count`, unless null, is where the call says how many there are.
class Indices {
 public:
  explicit Indices(int* indices, int* count = nullptr) : indices_(indices), count_(count) {
    *(count ? count : indices) = MPI_UNDEFINED;
  }
  Indices(const Indices&) = delete;
  ~Indices() {
    for (int i = 0; i < (count_ ? *count_ : 1); ++i) indices_[i] += indices_[i] != MPI_UNDEFINED;
  }
  operator int*() const { return indices_; }

 private:
  int* indices_;
  int* count_;
};

// The address of a detached buffer, which only mpi_f08 has a place for.
class Detached {
 public:
  Detached(void* place, bool is_f08) : place_(is_f08 ? static_cast<void**>(place) : nullptr) {}
  Detached(const Detached&) = delete;
  ~Detached() {
    if (place_) *place_ = address_in_fortran(address_);
  }
  operator void*() { return &address_; }

 private:
  void** place_;
  void* address_ = nullptr;
};

// For the calls of MPI 1, whose addresses are INTEGERs.
class NarrowOutput {
 public:
  explicit NarrowOutput(int* place) : place_(place) {}
  NarrowOutput(const NarrowOutput&) = delete;
  ~NarrowOutput() { *place_ = static_cast<int>(value_); }
  operator MPI_Aint*() { return &value_; }

 private:
  int* place_;
  MPI_Aint value_ = 0;
};
std::vector<MPI_Aint> widened(const int* values, int count);

}  // namespace shoal::fortran
