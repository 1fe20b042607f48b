#include "image/belongings.hpp"

#include <dlfcn.h>
#include <poll.h>

#include <optional>

#include "image/belongings/closed_logs.hpp"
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
  ClosedLogs closed_logs{arena};
  UnlinkedFiles unlinked_files{arena};
  Pipes pipes{arena};
  SocketPairs sockets{arena};
  EventSources events{arena};
  FileLocks locks{arena};
};

}  // namespace

struct Belongings::Parts {
  SaveOptions options;
  const shim::AppendedFiles* appended = nullptr;  // only for a checkpoint, and with the shim
  std::optional<Inventory> recorded;
};

Belongings::Belongings(const SaveOptions& options) : parts_(std::make_unique<Parts>()) {
  parts_->options = options;
  if (options.checkpoint) {
    parts_->appended =
        static_cast<const shim::AppendedFiles*>(::dlsym(RTLD_DEFAULT, shim::appended_files_symbol));
  }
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
    inventory.descriptors.look(options.streams, options.fabric, found);
    inventory.look(options, found);
    if (is_last || passing.empty()) {
      inventory.unlinked_files.look_for_sharers(inventory.arena, obstacles);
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
  all.descriptors.look(options.streams, {}, obstacles);
  all.descriptors.find_duplicates();
  all.look(options, obstacles);
  if (parts_->appended) all.closed_logs.record(*parts_->appended, all.descriptors);
  return obstacles.empty() && all.pipes.record(obstacles) && all.sockets.record(obstacles) &&
         all.events.record(all.descriptors, obstacles) && all.named_files.flush(obstacles);
}

bool Belongings::send_contents(int stream, int tether, std::uint64_t& image_bytes,
                               Obstacles& obstacles) {
  const Inventory& all = *parts_->recorded;
  const SpareDescriptors spare;
  ContentsStream contents(stream, tether, image_bytes);
  const bool sent = all.named_files.send(contents, obstacles) &&
                    all.closed_logs.send(contents, obstacles) &&
                    all.unlinked_files.send(contents, obstacles);
  image_bytes = contents.image_bytes();
  return sent;
}

// A restart takes its locks here, so that no rank cuts the files of a run that still holds one.
bool Belongings::restore(int& stream, int& tether, Obstacles& obstacles) {
  Inventory& all = *parts_->recorded;
  const SpareDescriptors spare;
  if (!all.descriptors.reserve_numbers(stream, tether, obstacles)) return false;
  ContentsStream contents(stream, tether);
  Rewinder rewinder(tether, obstacles);
  return all.surroundings.restore(obstacles) &&
         all.named_files.restore(contents, rewinder, obstacles) &&
         all.closed_logs.restore(contents, obstacles) &&
         all.unlinked_files.restore(contents, obstacles) && all.pipes.restore(obstacles) &&
         all.sockets.restore(obstacles) && all.events.restore(obstacles) &&
         all.descriptors.restore_duplicates(obstacles) && all.events.restore_watches(obstacles) &&
         (!parts_->options.checkpoint || all.locks.take(obstacles));
}

// Cutting a file drops its fcntl locks, and they must be back before any rank runs.
bool Belongings::rewind(int tether, Obstacles& obstacles) {
  Inventory& all = *parts_->recorded;
  const SpareDescriptors spare;
  Rewinder rewinder(tether, obstacles);
  return all.named_files.rewind(rewinder, obstacles) && all.closed_logs.rewind(rewinder) &&
         all.locks.take(obstacles);
}

bool Belongings::take_over(Obstacles& obstacles) {
  const Inventory& all = *parts_->recorded;
  if (!all.unlinked_files.seal(obstacles) || !all.locks.take(obstacles)) return false;
  all.events.start_timers();
  all.surroundings.restore_limits();
  return true;
}

}  // namespace shoal::image
