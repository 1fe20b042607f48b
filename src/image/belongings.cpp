#include "image/belongings.hpp"

#include <poll.h>

#include <optional>

#include "image/belongings/events.hpp"
#include "image/belongings/locks.hpp"
#include "image/belongings/named_files.hpp"
#include "image/belongings/pipes.hpp"
#include "image/belongings/sockets.hpp"
#include "image/belongings/surroundings.hpp"
#include "image/belongings/unlinked_files.hpp"

namespace shoal::image {
namespace {

// All that the process holds at one moment.
struct Inventory {
  explicit Inventory(bool checkpoint) : named_files(arena, checkpoint) {}

  // It changes nothing, so the threads may run.
  void look(const SaveOptions& options, Obstacles& obstacles) {
    look_for_children(arena, obstacles);
    surroundings.look(obstacles);
    named_files.look(descriptors);
    unlinked_files.look(descriptors);
    pipes.look(descriptors, obstacles);
    sockets.look(descriptors, obstacles);
    locks.look(descriptors, obstacles);
    if (!options.checkpoint) locks.look_for_waiters(obstacles);
  }

  Arena arena;
  Descriptors descriptors{arena};
  ProcessSurroundings surroundings{arena};
  NamedFiles named_files;
  UnlinkedFiles unlinked_files{arena};
  Pipes pipes{arena};
  SocketPairs sockets{arena};
  EventSources events{arena};
  FileLocks locks{arena};
};

}  // namespace

struct Belongings::Parts {
  SaveOptions options;
  std::optional<Inventory> recorded;
};

Belongings::Belongings(const SaveOptions& options) : parts_(std::make_unique<Parts>()) {
  parts_->options = options;
}

Belongings::~Belongings() = default;

// An obstacle counts only if it lasts. A running thread may be between making a socket and marking
// it as Shoal's, or in the middle of looking up a name.
void Belongings::survey(Obstacles& obstacles, std::vector<NeededPath>& needed) const {
  constexpr int last_pause_ms = 128;
  const SaveOptions& options = parts_->options;
  for (int pause_ms = 2;; pause_ms *= 4) {
    const bool is_last = pause_ms > last_pause_ms;
    Obstacles passing;
    Obstacles& found = is_last ? obstacles : passing;
    Inventory inventory(options.checkpoint);
    inventory.descriptors.look(options.streams, found);
    inventory.look(options, found);
    if (is_last || passing.empty()) {
      inventory.surroundings.list_needs(needed);
      inventory.named_files.list_needs(needed);
      return;
    }
    ::poll(nullptr, 0, pause_ms);
  }
}

bool Belongings::record(Obstacles& obstacles) {
  const SaveOptions& options = parts_->options;
  Inventory& all = parts_->recorded.emplace(options.checkpoint);
  all.surroundings.record();
  const SpareDescriptors spare;
  all.descriptors.look(options.streams, obstacles);
  all.descriptors.find_duplicates();
  all.look(options, obstacles);
  return obstacles.empty() && all.pipes.record(obstacles) && all.sockets.record(obstacles) &&
         all.events.record(all.descriptors, obstacles) && all.named_files.flush(obstacles);
}

bool Belongings::send_contents(int stream, std::uint64_t& image_bytes, Obstacles& obstacles) {
  const Inventory& all = *parts_->recorded;
  const SpareDescriptors spare;
  Arena scratch;
  ContentsStream contents(stream, scratch);
  const bool sent =
      all.named_files.send(contents, obstacles) && all.unlinked_files.send(contents, obstacles);
  image_bytes += contents.bytes_sent();
  return sent;
}

bool Belongings::restore(int& stream, int& tether, Obstacles& obstacles) {
  Inventory& all = *parts_->recorded;
  const SpareDescriptors spare;
  if (!all.descriptors.reserve_numbers(stream, tether, obstacles)) return false;
  Arena scratch;
  const ContentsStream contents(stream, scratch);
  return all.surroundings.restore(obstacles) && all.named_files.restore(contents, obstacles) &&
         all.unlinked_files.restore(contents, obstacles) && all.pipes.restore(obstacles) &&
         all.sockets.restore(obstacles) && all.events.restore(obstacles) &&
         all.descriptors.restore_duplicates(obstacles) && all.events.restore_watches(obstacles);
}

// The locks come first, so that the files of a run that still holds them are left alone. Cutting a
// file drops its fcntl locks, and they must be back before any rank runs.
bool Belongings::rewind(int tether, Obstacles& obstacles) {
  const Inventory& all = *parts_->recorded;
  const SpareDescriptors spare;
  return all.locks.take(obstacles) && all.named_files.rewind(tether, obstacles) &&
         all.locks.take(obstacles);
}

bool Belongings::take_over(Obstacles& obstacles) {
  const Inventory& all = *parts_->recorded;
  if (const SpareDescriptors spare; !all.unlinked_files.seal(obstacles)) return false;
  if (!all.locks.take(obstacles)) return false;
  all.events.start_timers();
  all.surroundings.restore_limits();
  return true;
}

}  // namespace shoal::image
