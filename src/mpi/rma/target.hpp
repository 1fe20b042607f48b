// What an origin knows of one target, and its operations there.
//
// It uses loads and stores where it has the target's memory mapped, and commands otherwise. A
// borrowed mapping is good only for as long as the channel on which it was lent stays attached, so
// the target can always be held and saved with nobody writing to it.
#pragma once

#include "mpi/rma/mail.hpp"
#include "mpi/rma/segment.hpp"

namespace shoal::mpi::rma {

// One call's work, as commands do it. `place` is at the target, and its base is an offset in the
// window.
struct Operation {
  enum class Kind : std::uint8_t { put, get, accumulate, get_accumulate, compare_and_swap };

  Kind kind = Kind::put;
  Buffer place = {};
  Count bytes = 0;
  Buffer operand = {};
  Buffer result = {};
  Arithmetic arithmetic = {};
  const void* compared = nullptr;
  OperationRequest* request = nullptr;
};

class Target final : engine::Observer {
 public:
  // Memory that this process can reach.
  struct View {
    std::byte* base = nullptr;
    Guard* guard = nullptr;
  };

  // `lasting` has no guard unless the memory is always in reach. `lends` is whether to ask for it.
  // If the target `may_refuse`, only a confirmation vouches for a write.
  Target(Mail& mail, int rank, View lasting, bool lends, bool may_refuse);

  // Null unless loads and stores will do now. They will not while a command may still write, since
  // accumulations must keep their order.
  const View* view() {
    if (is_lasting_) return &view_;
    if (!lends_) return nullptr;
    const std::uint64_t attachment = engine::Engine::shared_attachment(peer_);
    if (attachment == 0) return nullptr;
    if (attachment == lent_on_) return confirmed_ == writes_ ? &view_ : nullptr;
    if (attachment != asked_on_) ask_for_loan(attachment);
    return nullptr;
  }
  // By commands. It may wait, if too much is under way.
  void issue(const Operation& operation);

  void lock(LockType type, bool passes_queue);
  // In two steps, as a flush is: finish_flush() follows.
  void start_unlock(LockType type);

  // The calls that wait throw the first error of an operation since the last such call.
  void complete_locally();
  bool needs_flush() const {
    return under_way_count_ != 0 || confirmed_ != writes_ || error_ != ErrorClass::success;
  }
  void start_flush();
  void finish_flush();
  // The same, also for commands that write nothing. After it, the target may free the window.
  void start_last_flush();

  // MPI_Win_complete, and word that the target has waited for that and posted again.
  void end_access();
  void note_post() { confirmed_ = std::max(confirmed_, writes_at_end_of_access_); }

  void return_loan();

  // The window's record of this origin's epoch.
  enum class Epoch : std::uint8_t { none, locking, locked, started };
  Epoch epoch = Epoch::none;
  std::optional<LockType> held;  // nothing with MPI_MODE_NOCHECK

 private:
  void ask_for_loan(std::uint64_t attachment);
  void take_loan(const Parcel& parcel);

  Count issue_piece(const Operation& operation, Count position);
  void issue_apart(const Operation& operation);
  void expect_data(const Operation& operation, Count position, Count bytes);
  void expect_confirmation();
  void await_parcels();
  void tell(Command command, const Run* run = nullptr);
  void send(Parcel& parcel, Count bytes);
  void watch(Parcel& parcel, Parcel::Purpose purpose, OperationRequest* request = nullptr);
  void transfer_done(engine::Transfer& transfer) override;
  [[noreturn]] void report_error();

  Mail& mail_;
  const int rank_;
  const engine::Peer& peer_;
  const bool is_lasting_;
  const bool lends_;
  const bool may_refuse_;
  View view_;
  std::optional<Segment> borrowed_;
  std::uint64_t lent_on_ = 0;  // both as Engine::shared_attachment() gives them
  std::uint64_t asked_on_ = 0;

  // Counts of the commands that write: sent, to be vouched for by an answer, and vouched for.
  std::uint64_t writes_ = 0;
  std::uint64_t questioned_ = 0;
  std::uint64_t confirmed_ = 0;
  std::uint64_t writes_at_end_of_access_ = 0;
  bool has_spoken_ = false;  // since the last confirmation was asked for

  List<Parcel, Parcel> under_way_;  // in the order of their numbers
  Count under_way_count_ = 0;
  std::uint64_t numbered_ = 0;
  ErrorClass error_ = ErrorClass::success;
  std::vector<datatype::Runs> runs_;  // of the command that is being made
};

}  // namespace shoal::mpi::rma
