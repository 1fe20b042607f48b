#include "runtime/checkpoint/disk.hpp"

#include <xxhash.h>

#include <cerrno>
#include <vector>

#include "base/error.hpp"
#include "runtime/io/blocking.hpp"

namespace shoal::runtime::checkpoint {
namespace {

constexpr std::size_t disk_piece_bytes = 256 << 10;
// One sync of a whole image could take so long that the operation seems to stand still.
constexpr std::uint64_t unsynced_bytes_max = 32 << 20;

[[noreturn]] void fail_to_reach(const Path& path) {
  if (errno == ENOENT || errno == ENOTDIR) fail_as_damaged(path, "is missing");
  fail_with_errno("cannot read " + named(path));
}

struct stat status_of_own(const Path& path) {
  struct stat status {};
  if (::stat(path.c_str(), &status) != 0) fail_to_reach(path);
  require_own(status, path);
  return status;
}

}  // namespace

std::string named(const Path& path) { return "'" + printable(path.string()) + "'"; }

Checksum::Checksum() : state_(::XXH3_createState(), ::XXH3_freeState) {
  if (::XXH3_128bits_reset(state_.get()) != XXH_OK) throw std::bad_alloc();
}

void Checksum::add(std::string_view bytes) {
  ::XXH3_128bits_update(state_.get(), bytes.data(), bytes.size());
  bytes_ += bytes.size();
}

Contents Checksum::result() const {
  const XXH128_hash_t hash = ::XXH3_128bits_digest(state_.get());
  return {bytes_, text("{:016x}{:016x}", hash.high64, hash.low64)};
}

void read_pieces(const Fd& file, const Path& path, const OnPiece& on_piece) {
  std::vector<char> piece(disk_piece_bytes);
  for (off_t offset = 0;;) {
    const ssize_t count = ::pread(file.get(), piece.data(), piece.size(), offset);
    if (count < 0) fail_with_errno("cannot read " + named(path));
    if (count == 0) return;
    on_piece({piece.data(), static_cast<std::size_t>(count)});
    offset += count;
  }
}

Contents contents_of(const Fd& file, const Path& path, const OnPiece& on_piece) {
  Checksum checksum;
  read_pieces(file, path, [&](std::string_view piece) {
    checksum.add(piece);
    if (on_piece) on_piece(piece);
  });
  return checksum.result();
}

void require_own(const struct stat& status, const Path& path) {
  if (status.st_uid != ::geteuid()) {
    fail(ErrorClass::access, "{} belongs to another user (uid {})", named(path), status.st_uid);
  }
  if ((status.st_mode & (S_IWGRP | S_IWOTH)) != 0) {
    fail(ErrorClass::access, "{} is writable by others (mode {:o})", named(path),
         status.st_mode & ALLPERMS);
  }
}

void require_own_folder(const Path& path) {
  if (!S_ISDIR(status_of_own(path).st_mode)) {
    fail(ErrorClass::bad_file, "{} is not a folder", named(path));
  }
}

Fd open_own_file(const Path& path) {
  if (!S_ISREG(status_of_own(path).st_mode)) fail_as_damaged(path, "is not a file");
  Fd file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  struct stat status {};
  if (!file || ::fstat(file.get(), &status) != 0) fail_to_reach(path);
  require_own(status, path);
  return file;
}

Fd open_whole_file(const Path& path, const Contents& expected, const OnPiece& on_piece) {
  Fd file = open_own_file(path);
  if (const std::uint64_t bytes = ::lseek(file.get(), 0, SEEK_END); bytes != expected.bytes) {
    fail_as_damaged(path, text("has {} bytes, not {}", bytes, expected.bytes));
  }
  if (contents_of(file, path, on_piece) != expected) {
    fail_as_damaged(path, "does not match its checksum");
  }
  return file;
}

void fail_as_damaged(const Path& path, std::string_view sign) {
  fail(ErrorClass::bad_file, "the checkpoint is damaged: {} {}", named(path), sign);
}

bool make_private_folder(const Path& path) {
  if (::mkdir(path.c_str(), S_IRWXU) == 0) return true;
  if (errno != EEXIST) fail_with_errno("cannot make the folder " + named(path));
  return false;
}

void sync_folder(const Path& path) {
  const Fd folder(::open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  // EINVAL is from a file system that has nothing to sync for a folder.
  if (!folder || (::fsync(folder.get()) != 0 && errno != EINVAL)) {
    fail_with_errno("cannot sync " + named(path));
  }
}

NewFile::NewFile(Path path, mode_t mode)
    : path_(std::move(path)),
      file_(::open(path_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode)) {
  require(static_cast<bool>(file_));
}

void NewFile::write(std::string_view bytes) {
  require(write_all(file_.get(), bytes));
  checksum_.add(bytes);
  unsynced_bytes_ += bytes.size();
  if (unsynced_bytes_ < unsynced_bytes_max) return;
  require(::fdatasync(file_.get()) == 0);
  unsynced_bytes_ = 0;
}

Contents NewFile::finish() {
  require(::fsync(file_.get()) == 0);
  require(::close(file_.release()) == 0);
  return checksum_.result();
}

void NewFile::move_to(const Path& destination) {
  const Path source = std::exchange(path_, destination);
  require(::rename(source.c_str(), destination.c_str()) == 0);
}

void NewFile::require(bool succeeded) const {
  if (!succeeded) fail_with_errno("cannot write " + named(path_));
}

}  // namespace shoal::runtime::checkpoint
