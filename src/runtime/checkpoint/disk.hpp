// The files of a checkpoint as files: private, checksummed and synced. All of this blocks, and
// throws an Error that names the file and the cause.
#pragma once

#include <sys/stat.h>

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "base/fd.hpp"

struct XXH3_state_s;

namespace shoal::runtime::checkpoint {

using Path = std::filesystem::path;

// For messages.
std::string named(const Path& path);

struct Contents {
  std::uint64_t bytes = 0;
  std::string checksum;  // XXH3's 128 bits, as xxh128sum prints them

  bool operator==(const Contents&) const = default;
};

class Checksum {
 public:
  Checksum();
  void add(std::string_view bytes);
  Contents result() const;

 private:
  std::shared_ptr<XXH3_state_s> state_;
  std::uint64_t bytes_ = 0;
};

using OnPiece = std::function<void(std::string_view piece)>;

// From the file's start, whatever its offset.
void read_pieces(const Fd& file, const Path& path, const OnPiece& on_piece);
Contents contents_of(const Fd& file, const Path& path, const OnPiece& on_piece = {});

// A restart runs what is in a checkpoint, so it must be the caller's, and closed to others' writes.
void require_own(const struct stat& status, const Path& path);
void require_own_folder(const Path& path);
Fd open_own_file(const Path& path);
// Opens it as above, and reads all of it.
Fd open_whole_file(const Path& path, const Contents& expected, const OnPiece& on_piece = {});
[[noreturn]] void fail_as_damaged(const Path& path, std::string_view sign);

// False if it was there already.
bool make_private_folder(const Path& path);
void sync_folder(const Path& path);

class NewFile {
 public:
  explicit NewFile(Path path, mode_t mode = S_IRUSR | S_IWUSR);

  void write(std::string_view bytes);
  // Syncs and closes it.
  Contents finish();
  // After finish(). It replaces what is at `destination` in one step.
  void move_to(const Path& destination);

 private:
  void require(bool succeeded) const;

  Path path_;
  Fd file_;
  Checksum checksum_;
  std::uint64_t unsynced_bytes_ = 0;
};

}  // namespace shoal::runtime::checkpoint
