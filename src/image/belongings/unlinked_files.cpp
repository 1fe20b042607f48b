#include "image/belongings/unlinked_files.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>

#include "base/mapping.hpp"
#include "image/belongings/proc.hpp"

namespace shoal::image {
namespace {

constexpr std::string_view memfd_prefix = "/memfd:";

bool is_memfd(const Descriptor& descriptor) { return descriptor.path.starts_with(memfd_prefix); }

bool is_lent(const Descriptor& descriptor) {
  return is_memfd(descriptor) &&
         descriptor.path.substr(memfd_prefix.size()).starts_with(lent_memory_name);
}

// O_TMPFILE lets the program give the file a name later, but network file systems lack it.
Fd make_unlinked_in(std::string_view folder) {
  Fd file(::open(PathText("{}/", folder).c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, 0600));
  if (file) return file;
  PathText path("{}/shoal-XXXXXX", folder);
  file.reset(::mkostemp(path.data(), O_CLOEXEC));
  if (file) ::unlink(path.c_str());
  return file;
}

Fd make_unlinked_like(const Descriptor& old) {
  if (is_memfd(old)) {
    return Fd(::memfd_create(&old.path[memfd_prefix.size()], MFD_CLOEXEC | MFD_ALLOW_SEALING));
  }
  return make_unlinked_near(old.path);
}

// The mode of a link in /proc/PID/fd tells how the file is open.
bool talks_with(SameFile ours, const char* link) {
  struct stat file {};
  struct stat theirs {};
  return ::stat(link, &file) == 0 && file.st_dev == ours[0]->device &&
         file.st_ino == ours[0]->inode && ::lstat(link, &theirs) == 0 &&
         std::ranges::any_of(ours, [&](const Descriptor* our) {
           return (our->writes() && (theirs.st_mode & S_IRUSR)) ||
                  (our->reads() && (theirs.st_mode & S_IWUSR));
         });
}

}  // namespace

Fd make_unlinked_near(std::string_view path) {
  Fd file = make_unlinked_in(folder_part(path));
  const char* const temporary = std::getenv("TMPDIR");
  if (!file && temporary) file = make_unlinked_in(temporary);
  return file ? std::move(file) : make_unlinked_in("/tmp");
}

void UnlinkedFiles::look(const Descriptors& descriptors) {
  for (const SameFile same : descriptors.by_file(Descriptor::Kind::unlinked)) {
    const int seals = is_memfd(*same[0]) ? ::fcntl(same[0]->number, F_GET_SEALS) : 0;
    files_.push_back({same, std::max(seals, 0)});
  }
}

void UnlinkedFiles::look_for_sharers(Arena& arena, Obstacles& obstacles) const {
  std::pmr::vector<int> processes(&arena);
  std::pmr::vector<int> numbers(&arena);
  std::pmr::string target(&arena);
  if (!files_.empty()) list_numbered_entries("/proc", processes);
  std::erase(processes, ::getpid());
  for (const int process : processes) {
    numbers.clear();
    list_numbered_entries(PathText("/proc/{}/fd", process).c_str(), numbers);
    for (const int number : numbers) {
      const PathText link("/proc/{}/fd/{}", process, number);
      if (!read_link_target(link.c_str(), target) || !target.ends_with(deleted_suffix)) continue;
      for (const File& file : files_) {
        const Descriptor& first = *file.descriptors[0];
        if (is_lent(first)) continue;
        if (target.starts_with(first.path) && talks_with(file.descriptors, link.c_str())) {
          obstacles.add("shares the unlinked file '{}' with process {} (descriptor {})", first.path,
                        process, first.number);
          return;
        }
      }
    }
  }
}

bool UnlinkedFiles::send(ContentsStream& stream, Obstacles& obstacles) const {
  return std::ranges::all_of(files_, [&](const File& file) {
    return stream.send_file(file.descriptors) || cannot_save(*file.descriptors[0], obstacles);
  });
}

bool UnlinkedFiles::restore(ContentsStream& stream, Obstacles& obstacles) const {
  for (const File& file : files_) {
    const Descriptor& first = *file.descriptors[0];
    const Fd made = make_unlinked_like(first);
    if (!made || ::fchmod(made.get(), S_IRUSR | S_IWUSR) != 0 || !stream.receive_file(made.get())) {
      return obstacles.add("cannot make a copy of the unlinked file '{}' (descriptor {}): {}",
                           first.path, first.number, errno_text());
    }
    const PathText link = link_to_descriptor(made.get());
    for (const Descriptor* descriptor : file.descriptors) {
      if (!Descriptors::reopen(*descriptor, link.c_str(), obstacles)) return false;
    }
    ::fchmod(made.get(), first.mode & ACCESSPERMS);
  }
  return true;
}

bool UnlinkedFiles::seal(Obstacles& obstacles) const {
  for (const File& file : files_) {
    if (file.seals == 0) continue;
    const auto writer = std::ranges::find_if(file.descriptors, &Descriptor::writes);
    const int number = file.descriptors[0]->number;
    Fd opened;
    if (writer == file.descriptors.end()) {
      opened.reset(::open(link_to_descriptor(number).c_str(), O_RDWR | O_CLOEXEC));
    }
    if (::fcntl(writer == file.descriptors.end() ? opened.get() : (*writer)->number, F_ADD_SEALS,
                file.seals) != 0) {
      return cannot_rebuild(*file.descriptors[0], obstacles);
    }
  }
  return true;
}

}  // namespace shoal::image
