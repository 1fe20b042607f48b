// The table of a process's descriptors: what each is, and which share an open file description.
#pragma once

#include <sys/stat.h>

#include <array>
#include <memory_resource>
#include <span>
#include <string>
#include <vector>

#include "base/fd.hpp"
#include "image/parked.hpp"
#include "image/saver.hpp"

namespace shoal::image {

struct Descriptor {
  enum class Kind : std::uint8_t {
    shoals,
    standard_stream,
    file,        // a regular file that has a name
    other_path,  // opened by name too: a folder, a harmless device, a file of /proc or /sys
    unlinked,    // a regular file with no name, or a memfd
    pipe,
    socket,
    event_counter,
    timer,
    signal_queue,
    epoll_set,
  };

  int number = -1;
  int original = -1;  // the lowest number that has the same open file description
  Kind kind = Kind::shoals;
  bool close_on_exec = false;
  int flags = 0;            // of F_GETFL
  int io_signal = 0;        // of F_GETSIG
  bool signals_us = false;  // F_SETOWN names this process
  int stream = 0;           // which standard stream
  mode_t mode = 0;
  dev_t device = 0;
  ino_t inode = 0;
  off_t length = 0;
  off_t offset = 0;
  std::pmr::string path;

  bool reads() const { return !(flags & O_PATH) && (flags & O_ACCMODE) != O_WRONLY; }
  bool writes() const { return (flags & O_ACCMODE) != O_RDONLY; }
  bool has_file_of(const Descriptor& other) const {
    return device == other.device && inode == other.inode;
  }
};

// Descriptors for one file, pipe or socket.
using SameFile = std::span<const Descriptor* const>;

class Descriptors {
 public:
  explicit Descriptors(Arena& arena) : arena_(arena), all_(&arena) {}

  // Lists them, and names those of a kind that cannot move. It changes nothing in the process.
  void look(const std::array<FileIdentity, 3>& streams, const FabricUse& spared,
            Obstacles& obstacles);
  // Until this is called, each counts as an original. The threads must be parked.
  void find_duplicates();

  const Descriptor* find(int number) const;
  // The originals of a kind: in one list, or in a list for each file.
  std::pmr::vector<const Descriptor*> originals(Descriptor::Kind kind) const;
  std::pmr::vector<SameFile> by_file(Descriptor::Kind kind) const;

  // In the new process, in this order.

  // Fills every number with /dev/null or a standard stream, so that whatever is opened afterwards
  // gets a number that the program does not use.
  bool reserve_numbers(int& stream, int& tether, Obstacles& obstacles) const;
  // Puts `opened` in the place of an original, with its flags and offset. If `opened` is negative,
  // errno says why.
  static bool install(const Descriptor& descriptor, int opened, Obstacles& obstacles);
  // Opens `path` as the original was opened, and installs that.
  static bool reopen(const Descriptor& descriptor, const char* path, Obstacles& obstacles);
  bool restore_duplicates(Obstacles& obstacles) const;

 private:
  Fd copy_to_unused_number(int number) const;

  Arena& arena_;
  std::pmr::vector<Descriptor> all_;  // by number
};

// Says that the descriptor cannot be saved or rebuilt, with errno's reason. Returns false.
bool cannot_save(const Descriptor& descriptor, Obstacles& obstacles);
bool cannot_rebuild(const Descriptor& descriptor, Obstacles& obstacles);

}  // namespace shoal::image
