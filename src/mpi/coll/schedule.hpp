// The schedule engine: one run of a collective, with its transfers, scratch memory and outcome.
//
// An algorithm starts transfers through a Team and awaits them. In a blocking call the await waits
// on the spot, so the coroutine never suspends. Otherwise the transfer that ends the wait wakes it.
//
// A failure does not stop an algorithm, for the other members count on its messages. From then on
// each message that it sends is replaced by a notice of the error and a stand-in of the wrong
// length. The length makes the receiver look for the notice, so success costs nothing extra.
#pragma once

#include <array>
#include <coroutine>
#include <string>

#include "mpi/coll/state.hpp"
#include "mpi/coll/task.hpp"
#include "mpi/comm/communicator.hpp"

namespace shoal::mpi::coll {

class Team;

// Transfers are awaited by lane, so that a pipeline can wait for one round with the next under way.
enum class Lane : std::uint8_t { even, odd, both };

inline Lane lane_of(Count round) { return round % 2 == 0 ? Lane::even : Lane::odd; }

// The tags of one collective. A persistent one keeps them for all its runs.
struct Tags {
  static constexpr int nonblocking_bit = 1 << 28;
  static constexpr int persistent_bit = 1 << 29;
  static constexpr int notice_bit = 1 << 30;

  // `form_bit` is one of the first two above, or 0 in a blocking call.
  Tags(Communicator& comm, int form_bit)
      : own(take(comm, form_bit)),
        local_side(comm.is_inter() ? take(comm.local_side(), form_bit) : 0) {}

  int own;
  int local_side;

 private:
  // The count wraps, perhaps while a persistent collective still has its tag.
  static int take(Communicator& comm, int form_bit) {
    return (comm.next_collective_tag(form_bit == 0) & (nonblocking_bit - 1)) | form_bit;
  }
};

class Schedule : private engine::Observer {
 public:
  // What co_await takes: until at most `limit` transfers are left in the lane.
  struct [[nodiscard]] Wait {
    bool await_ready() const {
      if (schedule.pending(lane) <= limit) return true;
      if (!schedule.blocking_) return false;
      schedule.block(lane, limit);
      return true;
    }
    void await_suspend(std::coroutine_handle<> algorithm) const {
      schedule.sleep(algorithm, lane, limit);
    }
    void await_resume() const {}

    Schedule& schedule;
    Lane lane;
    int limit;
  };

  Schedule(Communicator& comm, bool blocking)
      : engine_(comm.engine()), pool_(comm.instance().collectives->pool), blocking_(blocking) {}
  Schedule(const Schedule&) = delete;

  // Ends a blocking call, and throws if it has failed.
  void conclude(const Task& task) {
    engine_.flush();
    if (failed() || task.threw() || orphans_) [[unlikely]]
      conclude_slowly(task);
  }
  // Ends what it has left under way.
  [[gnu::cold]] void abandon();

 protected:
  // The wait that sleep() began is over.
  virtual void wake() {}
  void sleep(std::coroutine_handle<> algorithm, Lane lane, int limit);
  // Lets the algorithm go on, if it was the one that slept.
  void resume();

  int pending(Lane lane) const { return pending_[static_cast<std::size_t>(lane)]; }
  void cancel_transfers();
  void release_orphans();

  bool failed() const { return error_ != ErrorClass::success; }
  ErrorClass error() const { return error_; }
  std::string describe_failure() const;
  void forget_failure() { error_ = ErrorClass::success; }

  engine::Engine& engine_;

 private:
  friend class Scratch;
  friend class Team;
  struct Operation;
  enum class Purpose : std::uint8_t { send, receive_exactly, receive_at_most, discard };

  // Comes before each scratch buffer.
  struct alignas(Pool::alignment) ScratchHeader {
    std::size_t bytes;
    ScratchHeader* next_orphan;
  };

  [[gnu::noinline]] void block(Lane lane, int limit);
  [[gnu::cold]] void conclude_slowly(const Task& task);

  Operation& new_operation(Purpose purpose, int rank, Lane lane);
  void watch(Operation& operation);
  void transfer_done(engine::Transfer& transfer) final;
  void retire(Operation& operation);
  [[gnu::cold]] void examine(const Operation& operation);
  [[gnu::cold]] void record_failure(ErrorClass error, int rank, bool second_hand = false);

  Pool& pool_;
  List<Operation, Schedule> operations_;
  // Scratch that an algorithm gave up while transfers were under way, as when it throws.
  ScratchHeader* orphans_ = nullptr;
  std::coroutine_handle<> sleeper_;
  std::array<int, 3> pending_{};
  int awaited_limit_ = -1;  // negative while awake
  int culprit_ = 0;
  Lane awaited_lane_ = Lane::both;
  ErrorClass error_ = ErrorClass::success;
  bool second_hand_ = false;
  const bool blocking_;
};

// A communicator, as one run of an algorithm sees it. Messages between two members match in the
// order in which they are started. Ranks name the remote group in an intercommunicator.
class Team {
 public:
  Team(Schedule& schedule, Communicator& comm, Tags tags)
      : rank(comm.rank()),
        size(comm.size()),
        schedule_(schedule),
        comm_(comm),
        plan_(&comm.plan()),
        tags_(tags) {
    heed_revoke();
  }

  // A revoke fails a collective also where that needs no message.
  void heed_revoke() {
    if (comm_.is_revoked()) [[unlikely]]
      schedule_.record_failure(ErrorClass::revoked, rank);
  }

  const int rank;
  const int size;
  int remote_size() const { return comm_.remote_size(); }
  // A later collective may bring the communicator a new one while this is under way.
  const Plan& plan() const { return *plan_; }
  void follow(const Plan& plan) { plan_ = &plan; }
  int tag() const { return tags_.own; }
  Pool& pool() const { return schedule_.pool_; }
  Team local_side() const;

  // The ranks `distance` places on and back, round the ring. `distance` is at most `size`.
  int after(int distance) const { return rank + distance - (distance >= size - rank ? size : 0); }
  int before(int distance) const { return rank - distance + (distance > rank ? size : 0); }

  void send(int to, const Buffer& buffer, Lane lane = Lane::even);
  // A shorter message is a failure.
  void receive(int from, const Buffer& buffer, Lane lane = Lane::even);
  // The sink must lie in a Scratch.
  void receive_into(int from, engine::Sink& sink, Count bytes, Lane lane = Lane::even);

  // For a whole block of the program's. An empty one needs no message, and a receive tolerates a
  // shorter one, as programs written for other MPIs expect.
  void send_block(int to, const Buffer& block) {
    if (block.bytes() != 0) send(to, block);
  }
  void receive_block(int from, const Buffer& block);
  // This rank's message to itself.
  void copy(const Buffer& to, const Buffer& from);
  // The same with receives under way, whose senders need not wait for the end of a long copy.
  void copy_and_serve(const Buffer& to, const Buffer& from);

  Schedule::Wait finish(Lane lane = Lane::both) { return {schedule_, lane, 0}; }
  Schedule::Wait leave_pending(int transfers) { return {schedule_, Lane::both, transfers}; }

  // Short cuts for a blocking call, where a coroutine would take as long as the messages. When one
  // returns, every transfer has ended.
  bool is_blocking() const { return schedule_.blocking_; }
  bool is_blocking_pair() const { return size == 2 && is_blocking(); }
  void receive_now(int from, const Buffer& buffer) {
    receive_and_wait(from, buffer, Schedule::Purpose::receive_exactly);
  }
  void receive_block_now(int from, const Buffer& block) {
    if (block.bytes() == 0) return finish_now();
    receive_and_wait(from, block, Schedule::Purpose::receive_at_most);
  }
  // Receives into `place(from)` from every other member. It is for a round in which all send to
  // all, among at most tuning::flat_ranks_max().
  template <class Place>
  void receive_from_all(Place place) {
    const bool all_wrote = is_blocking() && plan().crowded && await_all();
    for (int distance = 1; distance < size; ++distance) {
      const int from = before(distance);
      all_wrote ? take(from, place(from)) : receive(from, place(from));
    }
  }
  void finish_now() {
    if (schedule_.pending(Lane::both) != 0) [[unlikely]]
      schedule_.block(Lane::both, 0);
  }

  // If so, what has been received means nothing, and no operator may see it.
  bool failed() const { return schedule_.failed(); }

 private:
  friend class Scratch;

  [[gnu::noinline]] void start_send(int to, int tag, const Buffer& buffer, Lane lane);
  engine::Envelope envelope_from(int from) const {
    return {comm_.receive_context(Traffic::collective), from, tags_.own};
  }
  void expect(Schedule::Operation& operation, Count bytes) const;
  bool await_all();
  void take(int from, const Buffer& buffer);
  void receive_and_wait(int from, const Buffer& buffer, Schedule::Purpose purpose);
  [[gnu::noinline]] void start_receive(int from, const Buffer& buffer, Lane lane,
                                       Schedule::Purpose purpose);
  [[gnu::cold]] void send_failure(int to, Count expected_bytes, Lane lane);

  Schedule& schedule_;
  Communicator& comm_;
  const Plan* plan_;
  Tags tags_;
};

// Uninitialised memory for the length of a scope. It outlives any transfer that points into it.
class Scratch {
 public:
  Scratch(Team& team, Count bytes) : schedule_(team.schedule_) {
    const std::size_t total = sizeof(Header) + static_cast<std::size_t>(bytes);
    header_ = static_cast<Header*>(schedule_.pool_.take(total));
    header_->bytes = total;
  }
  Scratch(const Scratch&) = delete;
  ~Scratch() {
    if (schedule_.pending(Lane::both) == 0) [[likely]] {
      schedule_.pool_.give_back(header_, header_->bytes);
    } else {
      header_->next_orphan = std::exchange(schedule_.orphans_, header_);
    }
  }

  std::byte* data() const { return reinterpret_cast<std::byte*>(header_ + 1); }
  Buffer part(Count offset, Count bytes) const { return {data() + offset, bytes, nullptr}; }

 private:
  using Header = Schedule::ScratchHeader;

  Schedule& schedule_;
  Header* header_;
};

// A table of offsets, in scratch memory.
class Offsets {
 public:
  Offsets(Team& team, int entries) : memory_(team, entries * Count{sizeof(Count)}) {}
  Count& operator[](int index) const { return data()[index]; }
  Count* data() const { return reinterpret_cast<Count*>(memory_.data()); }

 private:
  Scratch memory_;
};

}  // namespace shoal::mpi::coll
