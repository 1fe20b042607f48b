// A window: its memory and its members (window.cpp), this rank's epochs (epochs.cpp) and its
// operations (operations.cpp). The memory model is the unified one.
//
// A target's rank may be proc_null everywhere.
#pragma once

#include "mpi/errors/answerable.hpp"
#include "mpi/info/hints.hpp"
#include "mpi/rma/server.hpp"
#include "mpi/rma/target.hpp"

namespace shoal::mpi::rma {

enum class Flavor : std::uint8_t { create, allocate, dynamic, shared };

// The MPI_MODE_ assertions that make a difference.
struct Asserted {
  bool no_check = false;
  bool no_succeed = false;
};

// Data at a target, as the program names it.
struct Place {
  int rank;
  Count displacement;
  Count count;
  const datatype::Datatype& type;
};

class Window final : public Answerable, public ListNode<Window> {
 public:
  // One rank's memory.
  struct Part {
    std::byte* base = nullptr;
    Count bytes = 0;
    Count unit_bytes = 1;
  };

  // Collective. `own` has a base only for Flavor::create.
  static Ref<Window> make(Flavor flavor, Part own, const Info* hints, Communicator& parent,
                          datatype::Predefined& types);
  // Throws if this rank has an epoch open.
  void require_no_epoch() const;
  // Collective too. Only the destructor may follow.
  void free();
  // In its place, for a window that no member has used.
  void abandon() { server_->stop(); }

  Communicator& comm() const { return *comm_; }
  Flavor flavor() const { return flavor_; }
  Part& own_part() { return own_; }
  // MPI_Win_shared_query. A part that is out of the program's reach is empty.
  Part reachable_part(int rank) const;
  void attach(void* base, Count bytes);
  void detach(const void* base);
  void return_loans();
  void note_loss() {
    if (server_) server_->grant_locks();
  }

  // `request`, unless null, ends when the origin's buffers are free.
  void put(const Buffer& origin, const Place& place, OperationRequest* request = nullptr);
  void get(const Buffer& result, const Place& place, OperationRequest* request = nullptr);
  void accumulate(const Buffer& origin, const Place& place, const datatype::Operator& op,
                  OperationRequest* request = nullptr);
  void get_accumulate(const Buffer& origin, const Buffer& result, const Place& place,
                      const datatype::Operator& op, OperationRequest* request = nullptr);
  void compare_and_swap(const Buffer& origin, const void* compared, const Buffer& result,
                        const Place& place);
  // For the forms that give a request: `issue` is one of the above.
  template <class Issue>
  Ref<Request> with_request(Issue issue) {
    const auto request = make_ref<OperationRequest>(*comm_);
    issue(request.get());
    request->end_part(ErrorClass::success);
    return request;
  }

  void fence(Asserted asserted);
  void post(const Group& origins, Asserted asserted);
  void start(const Group& targets, Asserted asserted);
  void complete();
  void wait();
  bool test();

  void lock(LockType type, int rank, Asserted asserted);
  void unlock(int rank);
  void lock_all(Asserted asserted);
  void unlock_all();
  void flush(int rank);
  void flush_local(int rank);
  void flush_all();
  void flush_local_all();
  void sync();

  std::string name;
  Hints hints;

 private:
  // What the members tell each other. It travels as plain bytes.
  struct Member {
    Count bytes = 0;
    Count unit_bytes = 1;
    Count offset = 0;  // in the segment of a shared window
    HostId host{};
    ErrorClass error = ErrorClass::success;
    bool lends = false;
    bool wants_own_pages = false;
    std::uint8_t unused = 0;
  };

  Window(Flavor flavor, Part own, Ref<Communicator> comm);
  ~Window() override;
  void allocate(Count alignment);
  void allocate_shared(Count alignment);
  void meet_members(const Member& own, const std::exception_ptr& own_error = {});

  const Member& member(int rank) const { return members_[members_.size() == 1 ? 0 : rank]; }
  Target& target(int rank) { return targets_[rank] ? *targets_[rank] : new_target(rank); }
  Target& new_target(int rank);
  template <class Action>
  void for_each_target(Action action);

  template <class Directly, class Describe>
  void issue(const Place& place, Count bytes, Directly directly, Describe describe);
  Target& target_in_epoch(int rank);
  void open_epoch_at(Target& at);
  void take_lock(Target& at, LockType type, Asserted asserted, bool passes_queue = false);
  Target& locked_target(int rank);
  std::vector<int> ranks_of(const Group& group) const;
  bool is_exposure_over();
  bool has_passive_epoch() const { return locks_ > 0 || locked_all_; }
  void require_passive_epoch() const;
  void require_no_exposure_epoch() const;
  void require_no_access_epoch(bool locks_may_be_held = false) const;
  void flush_each();
  void flush_and_meet();
  void let_others_on();

  const Flavor flavor_;
  Part own_;
  const Ref<Communicator> comm_;
  Mail mail_;
  std::vector<Member> members_;  // by rank, or one for all if they are alike
  std::optional<Segment> segment_;
  Guard own_guard_;  // if there is no segment
  std::optional<Server> server_;
  std::vector<std::unique_ptr<Target>> targets_;  // by rank; null until addressed
  std::vector<Target*> addressed_;

  bool fenced_ = false;      // a fence has opened an epoch
  bool fence_used_ = false;  // and that epoch has an operation
  int locks_ = 0;
  int null_locks_ = 0;  // on MPI_PROC_NULL
  std::optional<Asserted> locked_all_;
  std::optional<std::vector<int>> access_group_;
  std::optional<std::vector<int>> exposure_group_;
  bool has_stored_ = false;  // in a target's memory, since the last flush
  std::uint32_t flushes_ = 0;
};

// Other threads may add targets whenever `action` waits. An error stops none of the others.
template <class Action>
void Window::for_each_target(Action action) {
  std::exception_ptr first_error;
  for (std::size_t index = 0; index < addressed_.size(); ++index) {
    try {
      action(*addressed_[index]);
    } catch (const Error&) {
      if (!first_error) first_error = std::current_exception();
    }
  }
  if (first_error) std::rethrow_exception(first_error);
}

}  // namespace shoal::mpi::rma
