#include "image/saver.hpp"

#include <sys/mman.h>
#include <sys/syscall.h>

#include "base/error.hpp"
#include "image/belongings.hpp"
#include "image/belongings/proc.hpp"
#include "image/cpu.hpp"
#include "image/memory/copier.hpp"
#include "image/memory/landmarks.hpp"
#include "image/memory/shared_files.hpp"
#include "image/reporter.hpp"
#include "image/sanitizer.hpp"
#include "image/tether.hpp"
#include "image/threads.hpp"

namespace shoal::image {
namespace {

Failures to_failures(const Obstacles& obstacles) {
  Failures failures;
  for (std::string_view rest = obstacles.lines(); !rest.empty();) {
    failures.emplace_back(rest.substr(0, rest.find('\n')));
    rest.remove_prefix(failures.back().size() + 1);
  }
  return failures;
}

Failures survey_process(const SaveOptions& options, const Belongings& belongings, Survey& survey,
                        std::vector<NeededPath>& needed) {
  Obstacles obstacles;
  Threads::look_for_obstacles(obstacles);
  belongings.survey(obstacles, needed);
  survey.look(options.fabric.devices, obstacles);
  if (!options.checkpoint && !options.fabric.library.empty()) {
    needed.push_back({options.fabric.library, R_OK});
  }
  return to_failures(obstacles);
}

Fd as_own_and_blocking(Fd socket) {
  mark_as_shoals(socket.get());
  ::fcntl(socket.get(), F_SETFL, ::fcntl(socket.get(), F_GETFL) & ~O_NONBLOCK);
  return socket;
}

[[noreturn]] void end_process(int status) {
  for (;;) ::syscall(SYS_exit_group, status);
}

Word await_daemon(int tether) {
  TetherMessage message;
  if (!receive_all(tether, &message, sizeof message)) end_process(1);
  return message.word;
}

// The sanitizer's marks for the frames that wrote the image are in the image.
[[gnu::noinline]] void forget_dead_frames() {
  constexpr std::size_t bytes = 32 << 10;
  unpoison_stack(__builtin_frame_address(0), bytes);
}

}  // namespace

Failures find_obstacles(const SaveOptions& options) {
  Survey survey;
  std::vector<NeededPath> needed;
  return survey_process(options, Belongings(options), survey, needed);
}

struct Saver::Parts {
  Parts(Fd given_stream, Fd given_tether, const SaveOptions& given_options)
      : stream(as_own_and_blocking(std::move(given_stream))),
        tether(as_own_and_blocking(std::move(given_tether))),
        options(given_options) {}

  // With the threads parked. It returns the tether of a new process.
  Fd follow_tether();
  bool list_memory();
  void write_image(const Landing& landing);
  bool send_contents();
  [[noreturn]] void leave();
  Fd arrive(bool has_threads);

  Fd stream;
  Fd tether;
  SaveOptions options;
  Threads threads;
  Belongings belongings{options};
  Survey survey;
  Pagemap pagemap;
  RecordWriter writer{stream.get(), tether.get()};
  Copier copier{survey, pagemap, writer};
  Landmarks landmarks;
  Regions regions;
  std::span<Region*> by_file;  // those with Route::memory
  Obstacles obstacles;
};

// What is mapped from here on must be gone again before the image is written.
bool Saver::Parts::list_memory() {
  if (!regions.read()) return obstacles.add("cannot list its memory: {}", errno_text());
  by_file = regions.spare_pointers();
  std::size_t count = 0;
  for (Region& region : regions.all()) {
    if (!survey.plan(region, obstacles)) return false;
    if (region.route == Route::memory) by_file[count++] = &region;
  }
  by_file = by_file.first(count);
  std::ranges::sort(by_file, {}, [](const Region* r) { return std::pair(r->inode, r->device); });
  find_descriptors(by_file);
  const auto open = std::ranges::remove(by_file, Route::descriptor, &Region::route);
  by_file = by_file.first(count - open.size());
  return flush_mapped_files(regions.all(), obstacles);
}

void Saver::Parts::write_image(const Landing& landing) {
  if (!list_memory() || !copier.copy_the_rest(regions.all(), by_file, obstacles)) return;
  const Jump jump{reinterpret_cast<std::uint64_t>(landing.entry),
                  reinterpret_cast<std::uint64_t>(landing.argument),
                  reinterpret_cast<std::uint64_t>(landing.stack_top),
                  reinterpret_cast<std::uint64_t>(landing.thread_pointer)};
  writer.write(Order::land, {});
  writer.append(&jump, sizeof jump);
  if (!writer.flush()) obstacles.add("cannot send its memory: {}", errno_text());
}

bool Saver::Parts::send_contents() {
  return belongings.send_contents(stream.get(), tether.get(), writer.image_bytes(), obstacles) &&
         (!options.checkpoint ||
          send_mapped_contents(regions.all(), stream.get(), writer.image_bytes(), obstacles));
}

// The new process waits for the tether to close, so all that takes long comes after that.
void Saver::Parts::leave() {
  // A mapping keeps its open file alive, and with it any flock(2).
  for (const Region& region : regions.all()) {
    if (region.route != Route::path) continue;
    ::munmap(reinterpret_cast<void*>(region.range.start), region.range.bytes());
  }
  Arena arena;
  std::pmr::vector<int> descriptors(&arena);
  list_numbered_entries("/proc/thread-self/fd", descriptors);
  for (const int descriptor : descriptors) {
    if (descriptor != tether.get() && descriptor != pagemap.tracking_descriptor())
      ::close(descriptor);
  }
  ::close(tether.get());
  // Freeing much memory keeps a core busy, and the job may need that core to connect again.
  constexpr std::uint64_t much_memory_bytes = 128 << 20;
  constexpr timespec time_to_connect{.tv_sec = 0, .tv_nsec = 20'000'000};
  if (writer.image_bytes() >= much_memory_bytes)
    ::syscall(SYS_nanosleep, &time_to_connect, nullptr);
  end_process(0);
}

Fd Saver::Parts::arrive(bool has_threads) {
  forget_dead_frames();
  ::munmap(reinterpret_cast<void*>(restorer_start), restorer_end - restorer_start);
  int new_stream = restorer_stream_descriptor;
  int new_tether = restorer_tether_descriptor;
  const auto require = [&](bool done) {
    if (done) return;
    tell_daemon(new_tether, Word::failed, 0, obstacles.lines());
    end_process(1);
  };
  MappedContents contents;
  require(has_threads && landmarks.restore(obstacles) &&
          belongings.restore(new_stream, new_tether, obstacles) &&
          map_from_descriptors(regions.all(), obstacles) &&
          (!options.checkpoint || contents.receive(regions.all(), new_stream, obstacles)));
  ::close(new_stream);
  make_room_for_registers();
  tell_daemon(new_tether, Word::ready);

  Word word = await_daemon(new_tether);
  if (word == Word::rewind) {
    require(belongings.rewind(new_tether, obstacles) && contents.rewind(obstacles));
    tell_daemon(new_tether, Word::rewound);
    word = await_daemon(new_tether);
  }
  if (word != Word::go) end_process(1);
  // The tether now carries the rank's messages, and there is no way back.
  if (!belongings.take_over(obstacles)) {
    for (std::string_view part : {std::string_view("shoal: a moved rank "), obstacles.lines()}) {
      if (::write(STDERR_FILENO, part.data(), part.size()) < 0) break;
    }
    end_process(1);
  }
  mark_as_shoals(new_tether);
  return Fd(new_tether);
}

Fd Saver::Parts::follow_tether() {
  if (!belongings.record(obstacles) || !landmarks.record(obstacles)) return {};
  tell_daemon(tether.get(), Word::parked, writer.image_bytes());
  Word word = await_daemon(tether.get());
  if (word == Word::copy) {
    const Threads::Return returned = threads.with_landing(
        [](const Landing& landing, void* self) { static_cast<Parts*>(self)->write_image(landing); },
        this, obstacles);
    if (returned != Threads::Return::same_process) {
      return arrive(returned == Threads::Return::new_process);
    }
    const bool whole = obstacles.empty() && send_contents();
    tell_daemon(tether.get(), whole ? Word::copied : Word::failed, writer.image_bytes(),
                obstacles.lines());
    word = await_daemon(tether.get());
  }
  if (word == Word::leave) leave();
  return {};
}

Saver::Saver(Fd stream, Fd tether, const SaveOptions& options)
    : parts_(std::make_unique<Parts>(std::move(stream), std::move(tether), options)) {}

Saver::~Saver() = default;

Failures Saver::offer() {
  Parts& parts = *parts_;
  Offer offer{.cpu = needed_cpu_features(parts.options.cpu_baseline), .files = {}, .paths = {}};
  Failures failures = survey_process(parts.options, parts.belongings, parts.survey, offer.paths);
  if (!failures.empty()) return failures;
  if (!parts.pagemap.open()) return {text("cannot read its page map in /proc: {}", errno_text())};
  parts.survey.fill_in(offer, [&] { parts.writer.report_progress(); });
  const Answer answer = make_offer(parts.stream.get(), offer);
  parts.survey.take_answer(answer);
  return answer.refusal;
}

Failures Saver::copy_while_running() {
  if (!parts_->survey.has_direct_io()) parts_->copier.copy_while_running();
  if (parts_->writer.flush()) return {};
  return {text("cannot send its memory: {}", errno_text())};
}

Saver::Result Saver::stop_and_copy() {
  Parts& parts = *parts_;
  Fd new_tether;
  if (parts.threads.park(parts.obstacles)) {
    new_tether = parts.follow_tether();
    parts.threads.unpark();
  }
  return {to_failures(parts.obstacles), std::move(new_tether)};
}

}  // namespace shoal::image
