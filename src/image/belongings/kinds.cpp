#include "image/belongings/kinds.hpp"

#include <linux/magic.h>
#include <sys/statfs.h>
#include <sys/sysmacros.h>

#include <algorithm>
#include <cerrno>

#include "image/belongings/proc.hpp"

namespace shoal::image {
namespace {

using DescriptorKind = Descriptor::Kind;

bool is_of_kind(Descriptor& descriptor, DescriptorKind kind) {
  descriptor.kind = kind;
  return true;
}

bool refuse_descriptor(const Descriptor& descriptor, std::string_view what, Obstacles& obstacles) {
  return obstacles.add("has {} '{}' open (descriptor {})", what, descriptor.path,
                       descriptor.number);
}

// Output and error may be one pipe, so a descriptor's own number is tried first.
bool find_standard_stream(Descriptor& descriptor, const std::array<FileIdentity, 3>& streams) {
  for (const int stream : {descriptor.number, descriptor.writes() ? 1 : 0, 2, 1, 0}) {
    if (stream < std::ssize(streams) && streams[stream].inode != 0 &&
        streams[stream].inode == descriptor.inode && streams[stream].device == descriptor.device) {
      descriptor.stream = stream;
      return true;
    }
  }
  return false;
}

// null, zero, full, random and urandom, which keep nothing for those who open them.
bool is_stateless_device(const struct stat& status) {
  constexpr unsigned memory_devices = 1;
  constexpr std::array minors{3U, 5U, 7U, 8U, 9U};
  return S_ISCHR(status.st_mode) && major(status.st_rdev) == memory_devices &&
         std::ranges::count(minors, minor(status.st_rdev)) != 0;
}

bool identify_anonymous(Descriptor& descriptor, std::string_view name, Obstacles& obstacles) {
  if (name.starts_with('[')) name = name.substr(1, name.size() - 2);
  if (name == "eventfd") return is_of_kind(descriptor, DescriptorKind::event_counter);
  if (name == "timerfd") return is_of_kind(descriptor, DescriptorKind::timer);
  if (name == "signalfd") return is_of_kind(descriptor, DescriptorKind::signal_queue);
  if (name == "eventpoll") return is_of_kind(descriptor, DescriptorKind::epoll_set);
  return obstacles.add("uses {} (descriptor {})", name, descriptor.number);
}

// The process and its threads get new ids, so a thread's file becomes the process's.
bool identify_in_proc(Descriptor& descriptor, Obstacles& obstacles) {
  constexpr std::string_view proc = "/proc/";
  constexpr std::string_view task = "/task/";
  const std::string_view path = descriptor.path;
  const std::uint64_t pid = path.starts_with(proc) ? leading_number(path.substr(proc.size())) : 0;
  if (pid != 0) {
    if (pid != static_cast<std::uint64_t>(::getpid())) {
      return refuse_descriptor(descriptor, "another process's", obstacles);
    }
    std::size_t end = path.find('/', proc.size());
    if (end != path.npos && path.substr(end).starts_with(task)) {
      end = path.find('/', end + task.size());
    }
    descriptor.path.replace(0, end, "/proc/self");
  }
  return is_of_kind(descriptor, DescriptorKind::other_path);
}

// NFS renames a file that is unlinked while it is open, and removes it at the last close.
bool awaits_removal_by_nfs(const Descriptor& descriptor, const struct statfs& system) {
  return system.f_type == NFS_SUPER_MAGIC && name_part(descriptor.path).starts_with(".nfs");
}

// A file's real name may end as a deleted one's does.
bool has_lost_its_name(const Descriptor& descriptor) {
  struct stat named {};
  return descriptor.path.ends_with(deleted_suffix) &&
         (::lstat(descriptor.path.c_str(), &named) != 0 || named.st_ino != descriptor.inode);
}

bool identify_by_path(Descriptor& descriptor, const struct stat& status, Obstacles& obstacles) {
  constexpr long message_queue_magic = 0x19800202;
  struct statfs system {};
  ::fstatfs(descriptor.number, &system);
  switch (system.f_type) {
    case PROC_SUPER_MAGIC: return identify_in_proc(descriptor, obstacles);
    case SYSFS_MAGIC:
    case CGROUP_SUPER_MAGIC:
    case CGROUP2_SUPER_MAGIC: return is_of_kind(descriptor, DescriptorKind::other_path);
    case message_queue_magic: return refuse_descriptor(descriptor, "the message queue", obstacles);
    default: break;
  }
  const bool nameless = has_lost_its_name(descriptor);
  if (nameless) descriptor.path.resize(descriptor.path.size() - deleted_suffix.size());
  if (!S_ISREG(status.st_mode)) {
    return nameless ? refuse_descriptor(descriptor, "the removed folder", obstacles)
                    : is_of_kind(descriptor, DescriptorKind::other_path);
  }
  if (nameless && status.st_nlink != 0 && descriptor.writes()) {
    return obstacles.add("writes to '{}', which now has a name that is not known (descriptor {})",
                         descriptor.path, descriptor.number);
  }
  if (nameless || awaits_removal_by_nfs(descriptor, system)) {
    return is_of_kind(descriptor, DescriptorKind::unlinked);
  }
  return is_of_kind(descriptor,
                    descriptor.flags & O_PATH ? DescriptorKind::other_path : DescriptorKind::file);
}

}  // namespace

bool identify(Descriptor& descriptor, const std::array<FileIdentity, 3>& streams,
              Obstacles& obstacles) {
  const int number = descriptor.number;
  descriptor.close_on_exec = ::fcntl(number, F_GETFD) == FD_CLOEXEC;
  if (is_shoals(number)) return is_of_kind(descriptor, DescriptorKind::shoals);

  struct stat status {};
  descriptor.flags = ::fcntl(number, F_GETFL);
  if (descriptor.flags < 0) return false;
  if (!read_link_target(link_to_descriptor(number).c_str(), descriptor.path) ||
      ::fstat(number, &status) != 0) {
    return errno != EBADF && errno != ENOENT && cannot_save(descriptor, obstacles);
  }
  descriptor.io_signal = std::max(::fcntl(number, F_GETSIG), 0);
  descriptor.signals_us = ::fcntl(number, F_GETOWN) > 0;
  descriptor.mode = status.st_mode;
  descriptor.device = status.st_dev;
  descriptor.inode = status.st_ino;
  descriptor.length = status.st_size;
  if (find_standard_stream(descriptor, streams)) {
    return is_of_kind(descriptor, DescriptorKind::standard_stream);
  }

  constexpr std::string_view anonymous = "anon_inode:";
  const std::string_view path = descriptor.path;
  if (path.starts_with(anonymous)) {
    return identify_anonymous(descriptor, path.substr(anonymous.size()), obstacles);
  }
  if (path.starts_with("socket:")) return is_of_kind(descriptor, DescriptorKind::socket);
  if (path.starts_with("pipe:")) return is_of_kind(descriptor, DescriptorKind::pipe);
  if (!path.starts_with('/')) return refuse_descriptor(descriptor, "the kernel object", obstacles);
  if (is_stateless_device(status)) return is_of_kind(descriptor, DescriptorKind::other_path);
  if (S_ISFIFO(status.st_mode)) return refuse_descriptor(descriptor, "the named pipe", obstacles);
  if (S_ISCHR(status.st_mode) || S_ISBLK(status.st_mode)) {
    return refuse_descriptor(descriptor, "the device", obstacles);
  }
  descriptor.offset = std::max<off_t>(::lseek(number, 0, SEEK_CUR), 0);
  return identify_by_path(descriptor, status, obstacles);
}

}  // namespace shoal::image
