#include "image/belongings/descriptors.hpp"

#include <sys/socket.h>

#include <algorithm>
#include <cerrno>
#include <tuple>

#include "image/belongings/kinds.hpp"
#include "image/belongings/proc.hpp"
#include "image/belongings/socket_facts.hpp"

namespace shoal::image {
namespace {

// Calls `visit` with each run of descriptors that have the same file, in the order of their
// numbers.
template <class Pointer, class Visit>
void for_each_file(std::span<Pointer> descriptors, Visit visit) {
  std::ranges::sort(descriptors, {}, [](const Descriptor* descriptor) {
    return std::tuple(descriptor->device, descriptor->inode, descriptor->number);
  });
  while (!descriptors.empty()) {
    std::size_t count = 1;
    while (count < descriptors.size() && descriptors[count]->has_file_of(*descriptors[0])) ++count;
    visit(descriptors.first(count));
    descriptors = descriptors.subspan(count);
  }
}

// Containers often forbid kcmp(2). Instead, each descriptor writes its place in the list into its
// description, as the signal of F_SETSIG, a few bits at a time. The first one writes last, and so
// all that share a description read that one's place.
void find_originals(std::span<Descriptor*> same_file, Arena& arena) {
  constexpr int digit_bits = 5;
  if (same_file.size() == 1) return;
  std::pmr::vector<std::size_t> places(same_file.size(), &arena);
  for (int shift = 0; (same_file.size() - 1) >> shift != 0; shift += digit_bits) {
    for (std::size_t i = same_file.size(); i-- > 0;) {
      ::fcntl(same_file[i]->number, F_SETSIG, static_cast<int>((i >> shift) % (1 << digit_bits)));
    }
    for (std::size_t i = 0; i < same_file.size(); ++i) {
      places[i] |= static_cast<std::size_t>(::fcntl(same_file[i]->number, F_GETSIG)) << shift;
    }
  }
  for (std::size_t i = 0; i < same_file.size(); ++i) {
    ::fcntl(same_file[i]->number, F_SETSIG, same_file[i]->io_signal);
    if (places[i] < i) same_file[i]->original = same_file[places[i]]->original;
  }
}

bool may_be_fabrics(Descriptor& descriptor, const FabricUse& use) {
  if (std::ranges::count(use.descriptors, descriptor.number) > 0) return true;
  if (use.sockets) {
    const int family = socket_option(descriptor.number, SO_DOMAIN);
    if (family == AF_INET || family == AF_INET6) return true;
  }
  return use.devices &&
         read_link_target(link_to_descriptor(descriptor.number).c_str(), descriptor.path) &&
         is_of_rdma_device(descriptor.path);
}

bool copy_into_place(int opened, const Descriptor& descriptor) {
  return ::dup3(opened, descriptor.number, descriptor.close_on_exec ? O_CLOEXEC : 0) >= 0;
}

}  // namespace

bool cannot_save(const Descriptor& descriptor, Obstacles& obstacles) {
  return obstacles.add("cannot save '{}' (descriptor {}): {}", descriptor.path, descriptor.number,
                       errno_text());
}

bool cannot_rebuild(const Descriptor& descriptor, Obstacles& obstacles) {
  return obstacles.add("cannot open '{}' again (descriptor {}): {}", descriptor.path,
                       descriptor.number, errno_text());
}

void Descriptors::look(const std::array<FileIdentity, 3>& streams, const FabricUse& spared,
                       Obstacles& obstacles) {
  std::pmr::vector<int> numbers(&arena_);
  if (!list_numbered_entries("/proc/thread-self/fd", numbers)) {
    obstacles.add("cannot list its descriptors in /proc: {}", errno_text());
    return;
  }
  std::ranges::sort(numbers);
  all_.reserve(numbers.size());
  for (const int number : numbers) {  // one was the listing's own, and is closed by now
    Descriptor descriptor{.number = number, .original = number, .path = std::pmr::string(&arena_)};
    if (may_be_fabrics(descriptor, spared)) continue;
    if (identify(descriptor, streams, obstacles)) all_.push_back(std::move(descriptor));
  }
}

void Descriptors::find_duplicates() {
  std::pmr::vector<Descriptor*> candidates(&arena_);
  for (Descriptor& descriptor : all_) {
    if (descriptor.kind != Descriptor::Kind::shoals &&
        descriptor.kind != Descriptor::Kind::standard_stream && !(descriptor.flags & O_PATH)) {
      candidates.push_back(&descriptor);
    }
  }
  for_each_file(std::span(candidates), [&](auto same_file) { find_originals(same_file, arena_); });
}

const Descriptor* Descriptors::find(int number) const {
  const auto found = std::ranges::lower_bound(all_, number, {}, &Descriptor::number);
  return found != all_.end() && found->number == number ? &*found : nullptr;
}

std::pmr::vector<const Descriptor*> Descriptors::originals(Descriptor::Kind kind) const {
  std::pmr::vector<const Descriptor*> found(&arena_);
  for (const Descriptor& descriptor : all_) {
    if (descriptor.kind == kind && descriptor.original == descriptor.number) {
      found.push_back(&descriptor);
    }
  }
  return found;
}

std::pmr::vector<SameFile> Descriptors::by_file(Descriptor::Kind kind) const {
  const std::pmr::vector<const Descriptor*> found = originals(kind);
  const std::span kept(
      std::pmr::polymorphic_allocator<const Descriptor*>(&arena_).allocate(found.size()),
      found.size());
  std::ranges::copy(found, kept.begin());
  std::pmr::vector<SameFile> files(&arena_);
  for_each_file(kept, [&](SameFile file) { files.push_back(file); });
  return files;
}

Fd Descriptors::copy_to_unused_number(int number) const {
  for (int lowest = STDERR_FILENO + 1;;) {
    while (find(lowest)) ++lowest;
    Fd copy(::fcntl(number, F_DUPFD_CLOEXEC, lowest));
    if (!copy || !find(copy.get())) return copy;
    lowest = copy.get();
  }
}

bool Descriptors::reserve_numbers(int& stream, int& tether, Obstacles& obstacles) const {
  const auto lacks_numbers = [&] {
    return obstacles.add("needs {} descriptors, with numbers up to {}, and cannot have them: {}",
                         all_.size(), all_.empty() ? 0 : all_.back().number,
                         errno == EBADF || errno == EINVAL ? "the limit is lower" : errno_text());
  };
  for (int* const number : {&stream, &tether}) {
    if (!find(*number)) continue;
    Fd copy = copy_to_unused_number(*number);
    if (!copy) return lacks_numbers();
    ::close(std::exchange(*number, copy.release()));
  }
  const std::array streams{copy_to_unused_number(STDIN_FILENO),
                           copy_to_unused_number(STDOUT_FILENO),
                           copy_to_unused_number(STDERR_FILENO)};
  const Fd null = copy_to_unused_number(Fd(::open("/dev/null", O_RDWR | O_CLOEXEC)).get());
  if (!null) return lacks_numbers();
  mark_as_shoals(null.get());
  for (const int number : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) ::close(number);

  for (const Descriptor& descriptor : all_) {
    if (!copy_into_place(null.get(), descriptor)) return lacks_numbers();
  }
  return std::ranges::all_of(originals(Descriptor::Kind::standard_stream), [&](const auto* each) {
    return install(*each, streams[each->stream].get(), obstacles);
  });
}

bool Descriptors::install(const Descriptor& descriptor, int opened, Obstacles& obstacles) {
  if (opened < 0 || !copy_into_place(opened, descriptor)) {
    return cannot_rebuild(descriptor, obstacles);
  }
  if (descriptor.flags & O_PATH) return true;
  if (descriptor.io_signal != 0) ::fcntl(opened, F_SETSIG, descriptor.io_signal);
  if (descriptor.signals_us) ::fcntl(opened, F_SETOWN, ::getpid());
  // Here the file may have another owner, or lie on another kind of file system.
  constexpr int hints = O_DIRECT | O_NOATIME;
  if (::fcntl(descriptor.number, F_SETFL, descriptor.flags) != 0 &&
      ::fcntl(descriptor.number, F_SETFL, descriptor.flags & ~hints) != 0) {
    return cannot_rebuild(descriptor, obstacles);
  }
  if (descriptor.offset != 0 && ::lseek(opened, descriptor.offset, SEEK_SET) < 0) {
    return cannot_rebuild(descriptor, obstacles);
  }
  return true;
}

// O_NONBLOCK, in case the path now names a pipe. install() sets the flag as it was.
bool Descriptors::reopen(const Descriptor& descriptor, const char* path, Obstacles& obstacles) {
  int flags = descriptor.flags & (O_ACCMODE | O_APPEND | O_SYNC | O_PATH);
  if (S_ISDIR(descriptor.mode)) flags |= O_DIRECTORY;
  if (S_ISLNK(descriptor.mode)) flags |= O_NOFOLLOW;
  const Fd opened(::open(path, flags | O_NONBLOCK | O_NOCTTY | O_CLOEXEC));
  return install(descriptor, opened.get(), obstacles);
}

bool Descriptors::restore_duplicates(Obstacles& obstacles) const {
  return std::ranges::all_of(all_, [&](const Descriptor& descriptor) {
    return descriptor.original == descriptor.number ||
           copy_into_place(descriptor.original, descriptor) ||
           cannot_rebuild(descriptor, obstacles);
  });
}

}  // namespace shoal::image
