#include "mpi/io/storage.hpp"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include <algorithm>
#include <cerrno>
#include <memory>
#include <system_error>

#include "base/words.hpp"

namespace shoal::mpi::io {
namespace {

// Data that is scattered in memory passes through a buffer of this size.
constexpr Count staging_bytes_max = 4 << 20;
// Runs shorter than the first are read together with their gaps, up to the second at a time.
constexpr Count sieved_run_bytes_max = 16 << 10;
constexpr Count sieve_bytes = 512 << 10;
constexpr mode_t owner_rights = S_IRUSR | S_IWUSR;

ErrorClass class_of_errno(int number) {
  switch (number) {
    case EACCES:
    case EPERM: return ErrorClass::access;
    case ENOENT: return ErrorClass::no_such_file;
    case EEXIST: return ErrorClass::file_exists;
    case ENAMETOOLONG:
    case ENOTDIR:
    case EISDIR:
    case ELOOP: return ErrorClass::bad_file;
    case ENOSPC: return ErrorClass::no_space;
    case EDQUOT: return ErrorClass::quota;
    case EROFS: return ErrorClass::read_only;
    case EBUSY:
    case ETXTBSY: return ErrorClass::file_in_use;
    default: return ErrorClass::io;
  }
}

[[noreturn]] void fail_on_file(const char* action, const std::string& path, int number = errno) {
  fail(class_of_errno(number), "cannot {} '{}': {}", action, printable(path),
       std::generic_category().message(number));
}

}  // namespace

std::string path_of(std::string_view name) {
  const std::size_t colon = name.find(':');
  for (const char* system : {"ufs", "nfs", "lustre", "gpfs", "panfs", "xfs", "pvfs2"}) {
    if (colon != name.npos && lower_case(name.substr(0, colon)) == system) {
      return std::string(name.substr(colon + 1));
    }
  }
  return std::string(name);
}

void delete_file(const std::string& path) {
  if (::unlink(path.c_str()) != 0) fail_on_file("delete", path);
}

// An NFS client caches data, and widens a write to whole pages, which undoes what other hosts wrote
// there. Under a lock it does not widen; locking drops its cache, and unlocking writes it back.
class Storage::RangeLock {
 public:
  RangeLock(const Storage& storage, short type, Count offset, Count bytes)
      : file_(storage.needs_locks_ && bytes > 0 ? storage.file_.get() : -1) {
    range_.l_start = offset;
    range_.l_len = bytes;
    if (!set(type)) fail_on_file("lock a part of", storage.path_);
  }
  RangeLock(const RangeLock&) = delete;
  ~RangeLock() { set(F_UNLCK); }

 private:
  bool set(short type) {
    range_.l_type = type;
    return file_ < 0 || TEMP_FAILURE_RETRY(::fcntl(file_, F_OFD_SETLKW, &range_)) == 0;
  }

  const int file_;
  struct flock range_ {};
};

void Storage::open(std::string_view name, int flags, mode_t permissions) {
  const std::string& path = path_ = path_of(name);
  const auto open_with = [&](int more_flags) {
    file_.reset(
        TEMP_FAILURE_RETRY(::open(path.c_str(), flags | more_flags | O_CLOEXEC, permissions)));
    return bool(file_);
  };
  const bool is_new = (flags & O_CREAT) != 0 && open_with(O_EXCL);
  if (!is_new) open_with(0);
  struct stat status {};
  if (!file_ || ::fstat(file_.get(), &status) != 0) fail_on_file("open", path);
  if (S_ISDIR(status.st_mode)) fail_on_file("open", path, EISDIR);
  struct statfs system {};
  if (::fstatfs(file_.get(), &system) != 0) fail_on_file("open", path);
  const bool is_nfs = system.f_type == NFS_SUPER_MAGIC || lower_case(name).starts_with("nfs:");
  needs_locks_ = is_nfs && (flags & O_ACCMODE) != O_RDONLY;
  if (is_new && (status.st_mode & owner_rights) != owner_rights) {
    restricted_permissions_ = status.st_mode & ALLPERMS;
  }
}

// Some file systems show one fixed mode and refuse to change it. The others' opening will tell.
void Storage::admit_owner() {
  if (!restricted_permissions_) return;
  if (::fchmod(file_.get(), *restricted_permissions_ | owner_rights) != 0) {
    restricted_permissions_.reset();
  }
}

void Storage::restore_permissions() {
  if (restricted_permissions_ && ::fchmod(file_.get(), *restricted_permissions_) != 0) {
    fail_on_file("set the permissions of", path_);
  }
}

// A network file system may report a failed write only now.
void Storage::close() {
  if (::close(file_.release()) != 0 && errno != EINTR) fail_on_file("close", path_);
}

Count Storage::size() const {
  struct statx status {};
  if (::statx(file_.get(), "", AT_EMPTY_PATH | AT_STATX_FORCE_SYNC, STATX_SIZE, &status) != 0) {
    fail_on_file("get the size of", path_);
  }
  return static_cast<Count>(status.stx_size);
}

void Storage::resize(Count bytes) const {
  if (TEMP_FAILURE_RETRY(::ftruncate(file_.get(), bytes)) != 0) fail_on_file("resize", path_);
}

void Storage::reserve(Count bytes) const {
  int error = bytes > 0 ? EINTR : 0;
  while (error == EINTR) error = ::posix_fallocate(file_.get(), 0, bytes);
  if (error != 0) fail_on_file("make room in", path_, error);
}

// EINVAL is from a device, such as /dev/null, that has nothing to sync.
void Storage::sync() const {
  if (TEMP_FAILURE_RETRY(::fsync(file_.get())) != 0 && errno != EINVAL) fail_on_file("sync", path_);
}

Count Storage::read(Count offset, std::byte* to, Count bytes) const {
  const RangeLock lock(*this, F_RDLCK, offset, bytes);
  Count done = 0;
  while (done < bytes) {
    const Count got =
        TEMP_FAILURE_RETRY(::pread(file_.get(), to + done, bytes - done, offset + done));
    if (got < 0) fail_on_file("read", path_);
    if (got == 0) break;
    done += got;
  }
  return done;
}

void Storage::write(Count offset, const std::byte* from, Count bytes) const {
  const RangeLock lock(*this, F_WRLCK, offset, bytes);
  for (Count done = 0; done < bytes;) {
    const Count put =
        TEMP_FAILURE_RETRY(::pwrite(file_.get(), from + done, bytes - done, offset + done));
    if (put <= 0) fail_on_file("write", path_, put < 0 ? errno : ENOSPC);
    done += put;
  }
}

Count Storage::read_stream(const View& view, Count position, std::byte* to, Count bytes) const {
  std::vector<datatype::Runs> runs;
  std::vector<std::byte> sieve;
  Count done = 0;
  for (bool at_end = false; done < bytes && !at_end;) {
    const datatype::Runs first = view.runs_at(position + done, bytes - done);
    if (first.bytes > sieved_run_bytes_max || first.bytes == bytes - done) {
      const Count got = read(first.offset, to + done, first.bytes);
      at_end = got < first.bytes;
      done += got;
      continue;
    }
    const auto collect = [&](Count span_bytes) {
      runs.clear();
      view.runs_within(position + done, bytes - done, first.offset, first.offset + span_bytes,
                       runs);
    };
    collect(sieve_bytes);
    const Count span_bytes = std::ranges::max(runs, {}, &datatype::Runs::end).end() - first.offset;
    if (std::ssize(sieve) < span_bytes) sieve.resize(span_bytes);
    const Count got = read(first.offset, sieve.data(), span_bytes);
    at_end = got < span_bytes;
    if (at_end) collect(got);
    for (datatype::Runs each : runs) {
      each.offset -= first.offset;
      datatype::gather_runs(sieve.data(), each, to + done);
      done += each.total_bytes();
    }
  }
  return done;
}

// The gaps are never written, not even with what they held: another rank may be writing there.
void Storage::write_stream(const View& view, Count position, const std::byte* from,
                           Count bytes) const {
  datatype::Runs joined;  // runs that touch, and are not written yet
  for (Count done = 0; done < bytes;) {
    const datatype::Runs runs = view.runs_at(position + done, bytes - done);
    for (Count run = 0; run < runs.count; ++run, done += runs.bytes) {
      const Count offset = runs.offset + run * runs.stride;
      if (offset != joined.end()) {
        write(joined.offset, from + done - joined.bytes, joined.bytes);
        joined = {offset};
      }
      joined.bytes += runs.bytes;
    }
  }
  write(joined.offset, from + bytes - joined.bytes, joined.bytes);
}

Count Storage::read(const View& view, Count position, const Buffer& to) const {
  if (to.is_contiguous()) return read_stream(view, position, to.first_byte(), to.bytes());
  const Count piece_bytes = std::min(to.bytes(), staging_bytes_max);
  const auto staging = std::make_unique_for_overwrite<std::byte[]>(piece_bytes);
  Count done = 0;
  for (Count got = piece_bytes; got == piece_bytes && done < to.bytes(); done += got) {
    got =
        read_stream(view, position + done, staging.get(), std::min(piece_bytes, to.bytes() - done));
    datatype::unpack(to, done, staging.get(), got);
  }
  return done;
}

void Storage::write(const View& view, Count position, const Buffer& from) const {
  if (from.is_contiguous()) return write_stream(view, position, from.first_byte(), from.bytes());
  const Count piece_bytes = std::min(from.bytes(), staging_bytes_max);
  const auto staging = std::make_unique_for_overwrite<std::byte[]>(piece_bytes);
  for (Count done = 0; done < from.bytes(); done += piece_bytes) {
    const Count bytes = std::min(piece_bytes, from.bytes() - done);
    datatype::pack(from, done, staging.get(), bytes);
    write_stream(view, position + done, staging.get(), bytes);
  }
}

}  // namespace shoal::mpi::io
