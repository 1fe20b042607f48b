#include "mpi/io/two_phase.hpp"

#include <algorithm>
#include <limits>

#include "mpi/io/together.hpp"

namespace shoal::mpi::io {
namespace {

using datatype::Runs;

constexpr Count nowhere = std::numeric_limits<Count>::max();
// A system call for each longer run costs less than sending the run to an aggregator.
constexpr Count short_run_bytes_max = 32 << 10;

// What each member tells all others first.
struct Outline {
  Count begin = nowhere;  // offsets
  Count end = 0;
  Count has_short_runs = 0;
  Buffering buffering;
};

Outline outline_of(const Share& own, Buffering buffering) {
  const Count bytes = own.data.bytes();
  if (bytes == 0) return {.buffering = buffering};
  // The first run may be the tail of a long one, so the middle is a fairer sample.
  const Runs first = own.view.runs_at(own.position, bytes);
  const Runs middle = own.view.runs_at(own.position + bytes / 2, bytes - bytes / 2);
  const bool is_short =
      first.bytes < bytes && std::min(first.bytes, middle.bytes) <= short_run_bytes_max;
  return {first.offset, own.view.offset_of(own.position + bytes - 1) + 1, is_short, buffering};
}

bool needs_aggregators(std::vector<Outline> all) {
  if (all[0].buffering.aggregators == 0 || std::ranges::none_of(all, &Outline::has_short_runs)) {
    return false;
  }
  std::ranges::sort(all, {}, &Outline::begin);
  return std::ranges::adjacent_find(all, [](const Outline& one, const Outline& next) {
           return next.begin < one.end;
         }) != all.end();
}

// Memory that only grows, and is not cleared.
class Room {
 public:
  std::byte* for_bytes(Count bytes) {
    if (bytes > bytes_) memory_ = std::make_unique_for_overwrite<std::byte[]>(bytes_ = bytes);
    return memory_.get();
  }

 private:
  std::unique_ptr<std::byte[]> memory_;
  Count bytes_ = 0;
};

// Bytes for or from each rank, one block after the other.
class Parcels {
 public:
  void add(Count bytes) {
    counts_.push_back(bytes);
    starts_.push_back(std::exchange(total_bytes, total_bytes + bytes));
  }
  coll::Blocks at(const void* base) const {
    return {base, {counts_.data(), counts_.size()}, {starts_.data(), starts_.size()}, nullptr};
  }

  Count total_bytes = 0;

 private:
  std::vector<Count> counts_;
  std::vector<Count> starts_;
};

class TwoPhases {
 public:
  TwoPhases(Communicator& comm, const Storage& storage, const Share& own, Count bytes,
            Buffering buffering)
      : comm_(comm),
        storage_(storage),
        own_(own),
        bytes_(bytes),
        stripe_bytes_(buffering.stripe_bytes),
        aggregators_(std::min<Count>(buffering.aggregators, comm.size())) {}

  // Each round serves one stripe for each aggregator, around the lowest offset that is left. An
  // aggregator that fails still trades, and its error comes at the end.
  void run(Count lowest) {
    const Count round_bytes = stripe_bytes_ * aggregators_;
    while (lowest != nowhere) lowest = run_round(lowest / round_bytes * round_bytes);
    all_or_none(comm_, [&] {
      if (error_) std::rethrow_exception(error_);
    });
  }

 private:
  // What a member tells each rank in a round.
  struct Order {
    Count runs = 0;
    Count bytes = 0;
    Count next_offset = nowhere;  // of the member's, after this round
  };

  std::vector<Order> make_orders(Count round_start) {
    std::vector<Order> orders(comm_.size());
    own_runs_.clear();
    for (Count aggregator = 0; aggregator < aggregators_; ++aggregator) {
      Order& order = orders[aggregator * comm_.size() / aggregators_];
      const Count low = round_start + aggregator * stripe_bytes_;
      const Count earlier = std::ssize(own_runs_);
      order.bytes = own_.view.runs_within(own_.position + done_, bytes_ - done_, low,
                                          low + stripe_bytes_, own_runs_);
      order.runs = std::ssize(own_runs_) - earlier;
      done_ += order.bytes;
    }
    if (done_ < bytes_) {
      const Count next = own_.view.offset_of(own_.position + done_);
      for (Order& order : orders) order.next_offset = next;
    }
    return orders;
  }

  Count run_round(Count round_start) {
    constexpr auto blocking = coll::Form::blocking;
    const Count start = done_;
    const std::vector<Order> given = make_orders(round_start);
    std::vector<Order> taken(comm_.size());
    coll::alltoall(blocking, datatype::plain_bytes(given.data(), sizeof(Order)),
                   datatype::plain_bytes(taken.data(), sizeof(Order)), comm_);
    Parcels own_runs, own_data, their_runs, their_data;
    for (int rank = 0; rank < comm_.size(); ++rank) {
      own_runs.add(given[rank].runs * Count{sizeof(Runs)});
      own_data.add(given[rank].bytes);
      their_runs.add(taken[rank].runs * Count{sizeof(Runs)});
      their_data.add(taken[rank].bytes);
    }
    their_runs_.resize(their_runs.total_bytes / sizeof(Runs));
    coll::alltoallv(blocking, own_runs.at(own_runs_.data()), their_runs.at(their_runs_.data()),
                    comm_);

    const bool is_staged = !own_.data.is_contiguous();
    std::byte* const own =
        is_staged ? own_room_.for_bytes(done_ - start) : own_.data.first_byte() + start;
    std::byte* const theirs = their_room_.for_bytes(their_data.total_bytes);
    if (own_.direction == Direction::write) {
      if (is_staged) datatype::pack(own_.data, start, own, done_ - start);
      coll::alltoallv(blocking, own_data.at(own), their_data.at(theirs), comm_);
      serve(theirs);
    } else {
      serve(theirs);
      coll::alltoallv(blocking, their_data.at(theirs), own_data.at(own), comm_);
      if (is_staged) datatype::unpack(own_.data, start, own, done_ - start);
    }
    return std::ranges::min(taken, {}, &Order::next_offset).next_offset;
  }

  void serve(std::byte* stream) try {
    if (their_runs_.empty() || error_) return;
    comm_.engine().outside([&] {
      const Count offset = std::ranges::min(their_runs_, {}, &Runs::offset).offset;
      const Count bytes = std::ranges::max(their_runs_, {}, &Runs::end).end() - offset;
      for (Runs& runs : their_runs_) runs.offset -= offset;
      own_.direction == Direction::write ? write_stripe(offset, bytes, stream)
                                         : read_stripe(offset, bytes, stream);
    });
  } catch (const Error&) {
    error_ = std::current_exception();
  }

  void read_stripe(Count offset, Count bytes, std::byte* stream) {
    std::byte* const stripe = stripe_.for_bytes(bytes);
    std::fill(stripe + storage_.read(offset, stripe, bytes), stripe + bytes, std::byte{0});
    for (const Runs& runs : their_runs_) {
      datatype::gather_runs(stripe, runs, std::exchange(stream, stream + runs.total_bytes()));
    }
  }

  // Only what the members gave is written, so that no lock is needed against other writers.
  void write_stripe(Count offset, Count bytes, const std::byte* stream) {
    std::byte* const stripe = stripe_.for_bytes(bytes);
    std::byte* const covered = covered_.for_bytes(bytes);
    std::memset(covered, 0, bytes);
    for (const Runs& runs : their_runs_) {
      datatype::scatter_runs(stripe, runs, std::exchange(stream, stream + runs.total_bytes()));
      if (std::ssize(ones_) < runs.total_bytes()) ones_.resize(runs.total_bytes(), std::byte{1});
      datatype::scatter_runs(covered, runs, ones_.data());
    }
    const auto next = [&](Count from, int value) -> Count {
      const void* found = std::memchr(covered + from, value, bytes - from);
      return found ? static_cast<const std::byte*>(found) - covered : bytes;
    };
    for (Count begin = 0; begin < bytes;) {
      const Count end = next(begin, 0);
      storage_.write(offset + begin, stripe + begin, end - begin);
      begin = next(end, 1);
    }
  }

  Communicator& comm_;
  const Storage& storage_;
  const Share& own_;
  const Count bytes_;
  const Count stripe_bytes_;
  const Count aggregators_;
  Count done_ = 0;  // of this member's bytes
  std::exception_ptr error_;
  std::vector<Runs> own_runs_;
  std::vector<Runs> their_runs_;
  Room own_room_;
  Room their_room_;
  Room stripe_;
  Room covered_;
  std::vector<std::byte> ones_;
};

}  // namespace

Count access_alone(engine::Engine& engine, const Storage& storage, const Share& own) {
  Count bytes = own.data.bytes();
  if (bytes == 0) return 0;
  engine.outside([&] {
    if (own.direction == Direction::write) return storage.write(own.view, own.position, own.data);
    bytes = storage.read(own.view, own.position, own.data);
  });
  return bytes;
}

Count access_together(Communicator& comm, const Storage& storage, const Share& own,
                      Buffering buffering) {
  const std::vector<Outline> all = share(comm, outline_of(own, buffering)).local;
  if (!needs_aggregators(all)) return access_alone(comm.engine(), storage, own);
  Count bytes = own.data.bytes();
  if (own.direction == Direction::read) {
    Count file_bytes = 0;
    comm.engine().outside([&] { file_bytes = storage.size(); });
    bytes = std::clamp<Count>(own.view.position_of(file_bytes) - own.position, 0, bytes);
  }
  TwoPhases(comm, storage, own, bytes, all[0].buffering)
      .run(std::ranges::min(all, {}, &Outline::begin).begin);
  return bytes;
}

}  // namespace shoal::mpi::io
