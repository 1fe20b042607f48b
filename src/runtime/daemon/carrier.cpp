#include "runtime/daemon/carrier.hpp"

#include <sys/socket.h>
#include <sys/wait.h>

#include <algorithm>
#include <atomic>

#include "base/words.hpp"
#include "image/offer.hpp"
#include "runtime/checkpoint/image_file.hpp"
#include "runtime/daemon/tether.hpp"
#include "runtime/io/handshake.hpp"
#include "runtime/io/worker.hpp"

namespace shoal::runtime {
namespace {

namespace transit = control::transit;

constexpr auto progress_period = std::chrono::milliseconds(250);

// A worker may outlast its transit, and must not find the number given to another file.
using SharedFd = std::shared_ptr<const Fd>;

SharedFd share_blocking(Fd socket) {
  ::fcntl(socket.get(), F_SETFL, 0);
  return std::make_shared<const Fd>(std::move(socket));
}

// The restorer's arguments, unless the offer is refused.
std::optional<std::vector<std::string>> judge_offer(int stream, const std::string& host_name) {
  const image::Offer offer = image::read_offer(stream);
  if (const auto unmet = image::unmet_needs(offer, host_name); !unmet.empty()) {
    image::refuse_offer(stream, unmet);
    return std::nullopt;
  }
  std::vector<bool> held;
  std::vector<std::string> paths;
  for (const image::MappedFile& file : offer.files) {
    held.push_back(image::has_contents(file.path, file));
    paths.push_back(held.back() ? file.path : "");
  }
  image::accept_offer(stream, held);
  return paths;
}

}  // namespace

// What a worker's task shares with the loop. Only the atomics are read while it runs.
struct Carrier::Labour {
  OnAdvance on_advance() {
    return [this](std::uint64_t image_bytes) {
      bytes = image_bytes;
      advanced = true;
    };
  }

  std::atomic<std::uint64_t> bytes = 0;
  std::atomic<bool> advanced = false;
  std::optional<std::string> failure;
  std::optional<std::vector<std::string>> arguments;
  control::ImageRecord image;
};

// All that one transit holds.
struct Carrier::Passage {
  explicit Passage(EventLoop& loop) : worker(loop), progress(loop) {}

  // The process's end. It is kept open here too, so that when the process fails, the other end
  // does not fail with a poorer cause before that is reported.
  SharedFd stream;
  SharedFd file_end;  // of a checkpoint's stream: the worker's
  std::unique_ptr<Tether> tether;
  std::optional<Dialler> dialler;
  std::optional<DaemonListener> doorway;
  Worker worker;
  Timer progress;

  // Coming in.
  std::optional<PlannedRank> newcomer;  // until it is adopted
  std::optional<transit::Restore> restore;
  std::vector<std::string> arguments;
  std::optional<NewProcess> process;

  void make_file_stream() {
    auto [near_end, far_end] = make_socket_pair();
    stream = share_blocking(std::move(near_end));
    file_end = share_blocking(std::move(far_end));
  }
};

Carrier::Carrier(EventLoop& loop, const control::Summons& summons, Residents& residents,
                 const SendReport& send)
    : loop_(loop), summons_(summons), residents_(residents), send_(send) {}

Carrier::~Carrier() = default;

// Both ways.

Carrier::Passage& Carrier::open(TransitKey key) {
  return *(passages_[key] = std::make_unique<Passage>(loop_));
}

void Carrier::close(TransitKey key) {
  const auto entry = passages_.extract(key);
  if (!entry) return;
  Passage& passage = *entry.mapped();
  if (passage.newcomer) residents_.turn_away(key.index, passage.process ? passage.process->pid : 0);
  if (passage.stream) ::shutdown(passage.stream->get(), SHUT_RDWR);
  if (passage.tether && key.way == TransitKey::Way::out) {
    slack_tethers_[key] = std::move(passage.tether);
  }
}

void Carrier::pass_step(std::uint32_t index, const control::Step& step) {
  residents_.switchboard().obey(control::StepFor{index, step});
}

// Gives the process's end.
Fd Carrier::make_tether(TransitKey key) {
  auto [own_end, its_end] = make_socket_pair();
  passage_of(key).tether = std::make_unique<Tether>(
      loop_, std::move(own_end),
      [this, key](const auto& message, const auto& words) { hear(key, message, words); },
      [this, key] { lose_tether(key); });
  return std::move(its_end);
}

void Carrier::say(TransitKey key, image::Word word) {
  const auto entry = passages_.find(key);
  if (entry != passages_.end() && entry->second->tether) entry->second->tether->say(word);
}

void Carrier::hear(TransitKey key, const image::TetherMessage& message, const std::string& words) {
  if (message.word != image::Word::remark) {
    return transits_.heard(key, message.word, message.image_bytes, words);
  }
  send_(control::Remark{text("rank {}: {}", key.index, printable(words))});
}

// Of a restorer, the exit status is about to say more.
void Carrier::lose_tether(TransitKey key) {
  if (key.way == TransitKey::Way::out) transits_.hung_up(key);
  slack_tethers_.erase(key);
}

void Carrier::work(TransitKey key, std::function<void(Labour&)> task,
                   std::function<void(Labour&)> then) {
  const auto labour = std::make_shared<Labour>();
  watch_progress(key, labour);
  passage_of(key).worker.run(
      [labour, task = std::move(task)] {
        try {
          task(*labour);
        } catch (const std::exception& problem) {
          labour->failure = problem.what();
        }
      },
      [this, key, labour, then = std::move(then)] {
        passage_of(key).progress.cancel();
        if (labour->failure) return transits_.failed(key, *labour->failure);
        then(*labour);
      });
}

void Carrier::watch_progress(TransitKey key, const std::shared_ptr<Labour>& labour) {
  passage_of(key).progress.set(progress_period, [this, key, labour] {
    watch_progress(key, labour);
    if (labour->advanced.exchange(false)) transits_.advanced(key, labour->bytes);
  });
}

// A caller tries all of a host's addresses, and one of them may lead to another door of the job.
Secret Carrier::secret_for(TransitKey key) const {
  const std::string subject = text("shoal image of rank {} in {}", key.index, key.operation);
  return prove(summons_.secret, std::as_bytes(std::span(subject)));
}

// Out.

void Carrier::dial(TransitKey key, const control::Doorway& doorway) {
  control::Summons target{summons_.host, secret_for(key), doorway.addresses, doorway.port};
  open(key).dialler.emplace(
      loop_, std::move(target), [this, key](Fd socket, const std::string& failures) {
        if (!socket) return transits_.failed(key, "cannot reach the target on " + failures);
        passage_of(key).stream = share_blocking(std::move(socket));
        transits_.connected(key);
      });
}

void Carrier::start_storing(TransitKey key, const transit::Save& order) {
  Passage& passage = open(key);
  passage.make_file_stream();
  work(
      key,
      [stream = passage.file_end, order, key](Labour& labour) {
        labour.image =
            store_image(stream->get(), order.folder, key.index, order.dry_run, labour.on_advance());
      },
      [this, key](Labour& labour) { transits_.stored(key, labour.image); });
}

void Carrier::offer(TransitKey key, control::step::Offer offer) {
  std::vector<Fd> descriptors;
  descriptors.push_back(duplicate(passage_of(key).stream->get()));
  descriptors.push_back(make_tether(key));
  residents_.offer(key.index, key.operation, offer, std::move(descriptors));
}

void Carrier::end_stream(TransitKey key) {
  const SharedFd& stream = passage_of(key).stream;
  if (stream) ::shutdown(stream->get(), SHUT_RDWR);
}

control::UnreadInput Carrier::copy_input(std::uint32_t index) {
  return residents_.copy_input(index);
}

transit::Departed Carrier::remove_rank(std::uint32_t index) { return residents_.remove(index); }

// In.

Carrier::Passage& Carrier::expect(TransitKey key, const control::Newcomer& newcomer) {
  Passage& passage = open(key);
  passage.newcomer = {key.index, newcomer.application, newcomer.reads_input};
  residents_.expect(key.index);
  return passage;
}

control::Doorway Carrier::open_doorway(TransitKey key, const control::Newcomer& newcomer) {
  const DaemonListener& doorway =
      expect(key, newcomer)
          .doorway.emplace(
              loop_, secret_for(key), residents_.plan().network,
              [this, key](HostId, Fd socket) { answer_offer(key, std::move(socket)); });
  const control::Summons way_in = doorway.summons({});
  return {way_in.addresses, way_in.port};
}

void Carrier::answer_offer(TransitKey key, Fd stream) {
  Passage& passage = passage_of(key);
  passage.doorway.reset();
  passage.stream = share_blocking(std::move(stream));
  work(
      key,
      [stream = passage.stream, host = residents_.plan().host_name](Labour& labour) {
        labour.arguments = judge_offer(stream->get(), host);
      },
      [this, key](Labour& labour) { examined(key, labour); });
}

void Carrier::examine(TransitKey key, const transit::Restore& order) {
  expect(key, order.newcomer).restore = order;
  work(
      key,
      [order, host = residents_.plan().host_name](Labour& labour) {
        labour.arguments = examine_image(order.folder, order.image, host, labour.on_advance());
      },
      [this, key](Labour& labour) { examined(key, labour); });
}

void Carrier::examined(TransitKey key, Labour& labour) {
  if (!labour.arguments) return;
  passage_of(key).arguments = std::move(*labour.arguments);
  transits_.examined(key);
}

void Carrier::start_restorer(TransitKey key) {
  Passage& passage = passage_of(key);
  if (passage.restore) passage.make_file_stream();
  const Fd tether = make_tether(key);
  passage.process = residents_.start_restorer(passage.newcomer.value(), passage.arguments,
                                              passage.stream->get(), tether.get());
  if (!passage.restore) return;
  work(
      key,
      [stream = passage.file_end, order = *passage.restore](Labour& labour) {
        feed_image(stream->get(), order.folder, order.image, labour.on_advance());
        ::shutdown(stream->get(), SHUT_WR);
      },
      [](Labour&) {});
}

void Carrier::restorer_exited(pid_t pid, int wait_status) {
  const auto entry = std::ranges::find_if(passages_, [&](const auto& candidate) {
    return candidate.second->process && candidate.second->process->pid == pid;
  });
  if (entry == passages_.end()) return;
  const TransitKey key = entry->first;
  entry->second->tether->catch_up();
  transits_.failed(
      key, WIFSIGNALED(wait_status)
               ? text("the new process was killed by {}", signal_name(WTERMSIG(wait_status)))
               : text("the new process exited with status {}", WEXITSTATUS(wait_status)));
}

transit::Settled Carrier::adopt(TransitKey key, const transit::Go& order, bool restarted) {
  Passage& passage = passage_of(key);
  Fd link = passage.tether->release();
  if (!link) fail(ErrorClass::other, "the new process has ended");
  control::Arrived arrival;
  arrival.operation = key.operation;
  arrival.restarted = restarted;
  arrival.several_hosts = order.several_hosts;
  arrival.netmask = residents_.plan().network;
  const Environment& environment = residents_.plan().environment;
  if (const auto given = environment.find("SHOAL_TRANSPORTS"); given != environment.end()) {
    arrival.transports = trimmed(given->second);
  }
  NewProcess& process = passage.process.value();
  residents_.adopt(process, std::move(link), order.input, arrival);
  passage.newcomer.reset();
  return {static_cast<std::uint32_t>(process.pid), residents_.crowded()};
}

}  // namespace shoal::runtime
