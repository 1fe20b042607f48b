#include "image/belongings/pipes.hpp"

#include <poll.h>
#include <sys/ioctl.h>

#include <algorithm>
#include <cerrno>

#include "image/belongings/proc.hpp"

namespace shoal::image {
namespace {

struct NewPipe {
  Fd reader;
  Fd writer;

  bool open(int capacity, int flags) {
    std::array<int, 2> ends{};
    if (::pipe2(ends.data(), flags | O_NONBLOCK | O_CLOEXEC) != 0) return false;
    reader.reset(ends[0]);
    writer.reset(ends[1]);
    // A user's share of pipe memory may be used up. That matters only if the contents do not fit.
    ::fcntl(ends[0], F_SETPIPE_SZ, capacity);
    return true;
  }
};

bool other_end_is_closed(int end) {
  pollfd state{end, 0, 0};
  return ::poll(&state, 1, 0) > 0;
}

}  // namespace

void Pipes::look(const Descriptors& descriptors, Obstacles& obstacles) {
  for (const SameFile ends : descriptors.by_file(Descriptor::Kind::pipe)) {
    const int number = ends[0]->number;
    const bool whole = std::ranges::any_of(ends, &Descriptor::reads) &&
                       std::ranges::any_of(ends, &Descriptor::writes);
    if (whole || other_end_is_closed(number)) {
      pipes_.push_back(
          {ends, ::fcntl(number, F_GETPIPE_SZ), std::pmr::vector<std::string_view>(&arena_)});
    } else {
      obstacles.add("has a pipe {} another process (descriptor {})",
                    ends[0]->reads() ? "from" : "to", number);
    }
  }
}

bool Pipes::record(Obstacles& obstacles) {
  for (Pipe& pipe : pipes_) {
    const auto reader = std::ranges::find_if(pipe.ends, &Descriptor::reads);
    if (reader != pipe.ends.end() && !copy_unread(pipe, (*reader)->number)) {
      return cannot_save(**reader, obstacles);
    }
  }
  return true;
}

// tee(2) copies without taking.
bool Pipes::copy_unread(Pipe& pipe, int reader) {
  int bytes = 0;
  if (::ioctl(reader, FIONREAD, &bytes) != 0) return false;
  if (bytes == 0) return true;
  NewPipe copy;
  errno = ENOBUFS;  // for a short count
  if (!copy.open(pipe.capacity, 0) ||
      ::tee(reader, copy.writer.get(), bytes, SPLICE_F_NONBLOCK) != bytes) {
    return false;
  }
  for (std::span room(static_cast<char*>(arena_.allocate(bytes)), bytes); !room.empty();) {
    const ssize_t got = ::read(copy.reader.get(), room.data(), room.size());
    if (got <= 0) return false;
    pipe.unread.emplace_back(room.data(), got);
    room = room.subspan(got);
  }
  return true;
}

bool Pipes::restore(Obstacles& obstacles) const {
  return std::ranges::all_of(pipes_, [&](const Pipe& pipe) { return rebuild(pipe, obstacles); });
}

bool Pipes::rebuild(const Pipe& pipe, Obstacles& obstacles) {
  const bool has_packets =
      pipe.unread.size() > 1 ||
      std::ranges::any_of(pipe.ends, [](const Descriptor* end) { return end->flags & O_DIRECT; });
  NewPipe made;
  if (!made.open(pipe.capacity, has_packets ? O_DIRECT : 0)) {
    return cannot_rebuild(*pipe.ends[0], obstacles);
  }
  for (const std::string_view piece : pipe.unread) {
    errno = ENOBUFS;  // for a short count
    if (::write(made.writer.get(), piece.data(), piece.size()) != std::ssize(piece)) {
      return cannot_rebuild(*pipe.ends[0], obstacles);
    }
  }
  const PathText link = link_to_descriptor(made.reader.get());
  return std::ranges::all_of(pipe.ends, [&](const Descriptor* end) {
    return Descriptors::reopen(*end, link.c_str(), obstacles);
  });
}

}  // namespace shoal::image
