// A rank's side of a window as a target. It runs wherever the engine is driven, so on the control
// thread while the program computes. It knows no epochs: origins send nothing before theirs begin.
#pragma once

#include <deque>
#include <map>
#include <set>
#include <span>

#include "mpi/rma/mail.hpp"
#include "mpi/rma/segment.hpp"

namespace shoal::mpi::rma {

class Server final : engine::Observer {
 public:
  // Offsets count from `base`, which is null in a dynamic window. `lent` may be null.
  Server(Mail& mail, datatype::Predefined& types, std::byte* base, Guard& guard,
         const Segment* lent);

  void start() { listen(); }
  // No origin may have more to say. It waits for the transfers that are left.
  void stop();

  // The offsets that origins may use. Both throw if ranges overlap, or there is none to remove.
  void open_range(Count offset, Count bytes);
  void close_range(Count offset);

  // Or refuses them, where a member that is lost may stand in the way.
  void grant_locks();

  void announce_post(int origin) { send(mail_.take(0), origin, Tag::post, {}); }
  // Calls of MPI_Win_complete that nobody has waited for yet.
  int completions = 0;

 private:
  using Runs = std::span<const datatype::Runs>;
  struct Applicant {
    int origin;
    LockType type;
    bool passes_queue;
  };

  void listen();
  void transfer_done(engine::Transfer& transfer) override;
  void obey();
  void access(const Command& command, int origin, Runs runs, const std::byte* data);
  void refuse(const Command& command, int origin);
  void modify(const Command& command, Runs runs, const std::byte* data, Count bytes);
  bool is_lost(int rank) const;
  bool may_be_held_by_the_lost() const;

  bool covers(Count offset, Count end) const;
  bool covers(const datatype::Runs& runs) const;
  Buffer place_of(const datatype::Runs& run) const;
  void gather(Runs runs, std::byte* stream) const;
  void scatter(Runs runs, const std::byte* stream) const;

  void send(Parcel& parcel, int origin, Tag tag, const Buffer& buffer);
  void receive_apart(int origin, const Buffer& buffer);
  void watch(Parcel& parcel);

  Mail& mail_;
  datatype::Predefined& types_;
  std::byte* const base_;
  Guard& guard_;
  const Segment* const lent_;
  std::map<Count, Count> ranges_;      // where each ends, by its offset
  std::multiset<Count> empty_ranges_;  // which may lie anywhere, also within others
  std::deque<Applicant> applicants_;
  std::set<int> refused_;  // origins that have yet to hear of a command that was out of range
  std::unique_ptr<std::byte[]> command_;
  engine::Transfer listening_;
  bool stopping_ = false;
  Count parcels_under_way_ = 0;
};

}  // namespace shoal::mpi::rma
