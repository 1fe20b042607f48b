// An open file of the operating system. It needs no gate, and should be used without: a call may
// block for long. To a move or a checkpoint, its descriptor is one of the program's.
#pragma once

#include <optional>
#include <string>

#include "base/fd.hpp"
#include "mpi/io/view.hpp"

namespace shoal::mpi::io {

// Without a prefix such as "ufs:", by which programs name the file system to other MPIs.
std::string path_of(std::string_view name);
void delete_file(const std::string& path);

class Storage {
 public:
  // `name` may have a prefix.
  void open(std::string_view name, int flags, mode_t permissions);
  void close();
  // Whoever makes a file may use it whatever its permissions, but the others must open it. If
  // open() made this one without the owner's right to read or write, these two grant it and take it
  // back.
  void admit_owner();
  void restore_permissions();

  Count size() const;
  void resize(Count bytes) const;
  void reserve(Count bytes) const;
  void sync() const;

  // A read says how many bytes it got, which is fewer only at the end of the file.
  Count read(Count offset, std::byte* to, Count bytes) const;
  void write(Count offset, const std::byte* from, Count bytes) const;
  Count read(const View& view, Count position, const Buffer& to) const;
  void write(const View& view, Count position, const Buffer& from) const;

 private:
  class RangeLock;

  Count read_stream(const View& view, Count position, std::byte* to, Count bytes) const;
  void write_stream(const View& view, Count position, const std::byte* from, Count bytes) const;

  Fd file_;
  std::string path_;
  bool needs_locks_ = false;
  std::optional<mode_t> restricted_permissions_;
};

}  // namespace shoal::mpi::io
