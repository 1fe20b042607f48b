#include "runtime/checkpoint/store.hpp"

#include <xxhash.h>

#include <cerrno>
#include <set>

#include "base/error.hpp"
#include "base/hex.hpp"
#include "base/secret.hpp"
#include "runtime/checkpoint/layout.hpp"
#include "runtime/checkpoint/manifest.hpp"

namespace shoal::runtime::checkpoint {
namespace {

constexpr off_t writers_byte = 0;
constexpr std::size_t entry_digits = 16;
constexpr std::size_t digest_digits = 32;

// Within 31 bits, for the sake of older network file systems.
off_t byte_for(const std::string& name) {
  return 1 + static_cast<off_t>(::XXH3_64bits(name.data(), name.size()) >> 34);
}

// False only if another has it: some cluster file systems are mounted without locks.
bool lock_byte(const Fd& file, short type, off_t byte) {
  struct flock range {};
  range.l_type = type;
  range.l_start = byte;
  range.l_len = 1;
  return ::fcntl(file.get(), F_OFD_SETLK, &range) == 0 || (errno != EAGAIN && errno != EACCES);
}

// Nothing is ever removed but under a name of this shape.
bool is_named_like(std::string_view name, std::string_view prefix, std::size_t digits) {
  return name.size() == prefix.size() + digits && name.starts_with(prefix) &&
         name.find_first_not_of("0123456789abcdef", prefix.size()) == std::string_view::npos;
}

std::set<std::string> names_in(const Path& folder) {
  std::set<std::string> names;
  if (!std::filesystem::is_directory(folder)) return names;
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    names.insert(entry.path().filename());
  }
  return names;
}

}  // namespace

Fd hold_in_store(const Path& entry) {
  Fd lock(::open((entry.parent_path() / lock_name).c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  lock_byte(lock, F_RDLCK, byte_for(entry.filename()));
  return lock;
}

Store::Store(const Path& folder) : folder_(folder), path_(folder / store_name) {
  try {
    make_folders();
    take_lock();
    if (!make_private_folder(path_ / pool_name)) require_own_folder(path_ / pool_name);
  } catch (const Error&) {
    remove_empty_folders();
    throw;
  }
}

Store::~Store() {
  if (::access((folder_ / manifest_name).c_str(), F_OK) == 0) return;
  if (::rmdir((path_ / pool_name).c_str()) != 0) return;
  ::unlink((path_ / lock_name).c_str());
  lock_.reset();
  remove_empty_folders();
}

void Store::make_folders() {
  Path on_the_way;
  for (const Path& part : folder_) {
    on_the_way /= part;
    if (::access(on_the_way.c_str(), F_OK) == 0 || !make_private_folder(on_the_way)) continue;
    made_.insert(made_.begin(), on_the_way);
    sync_folder(on_the_way.parent_path());
  }
  if (::access((folder_ / ".").c_str(), W_OK) != 0) {
    fail_with_errno("cannot write to the folder " + named(folder_));
  }
  make_private_folder(path_);
  // Also when it is new: on a file system that keeps no owners or modes, no restart would take it.
  require_own_folder(path_);
}

void Store::take_lock() {
  const Path path = path_ / lock_name;
  lock_.reset(::open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR));
  if (!lock_) fail_with_errno("cannot write " + named(path));
  // With no link left, it is the lock of a writer that has just given up.
  struct stat status {};
  if (!lock_byte(lock_, F_WRLCK, writers_byte) || ::fstat(lock_.get(), &status) != 0 ||
      status.st_nlink == 0) {
    fail(ErrorClass::file_in_use, "another job is writing a checkpoint to {}", named(folder_));
  }
}

void Store::remove_empty_folders() const {
  ::rmdir(path_.c_str());
  for (const Path& made : made_) ::rmdir(made.c_str());
}

Path Store::make_save() const {
  const auto token = random_token<std::array<unsigned char, entry_digits / 2>>();
  Path save = path_ / (std::string(save_prefix) + to_hex(token));
  make_private_folder(save);
  make_private_folder(save / claims_name);
  return save;
}

void Store::sweep() const noexcept {
  try {
    sweep_or_throw();
  } catch (const std::exception&) {
    return;  // with a manifest that cannot be read, there is no telling what is needed
  }
}

void Store::sweep_or_throw() const {
  std::set<Path> listed;
  if (std::filesystem::exists(folder_ / manifest_name)) {
    for (const auto& [path, contents] : read_manifest(folder_).files) {
      listed.insert(path.begin(), path.end());
    }
  }
  std::error_code stays;
  std::set<std::string> claimed;
  for (const std::string& name : names_in(path_)) {
    if (!is_named_like(name, save_prefix, entry_digits) &&
        !is_named_like(name, build_prefix, entry_digits)) {
      continue;
    }
    if (listed.contains(name) || !lock_byte(lock_, F_WRLCK, byte_for(name))) {
      claimed.merge(names_in(path_ / name / claims_name));
    } else {
      std::filesystem::remove_all(path_ / name, stays);
      lock_byte(lock_, F_UNLCK, byte_for(name));
    }
  }
  for (const std::string& name : names_in(path_ / pool_name)) {
    if (!is_named_like(name, "", digest_digits) || claimed.contains(name)) continue;
    std::filesystem::remove(path_ / pool_name / name, stays);
  }
}

}  // namespace shoal::runtime::checkpoint
