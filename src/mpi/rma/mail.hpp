// A window's messages: transfers that bring their own memory, and are kept for the next use.
#pragma once

#include <memory>

#include "mpi/request/request.hpp"
#include "mpi/rma/protocol.hpp"

namespace shoal::mpi::rma {

// The request of MPI_Rput and its kin. It is complete when all its parts have ended.
class OperationRequest final : public Request {
 public:
  explicit OperationRequest(Communicator& comm) { communicator_ = &comm; }

  void add_part() { ++parts_; }
  void end_part(ErrorClass error) {
    if (status_.error == ErrorClass::success) status_.error = error;
    if (--parts_ == 0) complete(status_);
  }

 private:
  Count parts_ = 1;  // one stands for the call that issues the others
};

struct Parcel : engine::Transfer, ListNode<Parcel> {
  enum class Purpose : std::uint8_t { send, put_apart, answer, confirmation, loan };

  // What an origin needs when the transfer ends.
  struct Errand {
    Purpose purpose = Purpose::send;
    std::uint64_t number = 0;
    std::uint64_t confirms = 0;  // the writes that an answer vouches for
    Buffer result = {};          // where `memory` is to be unpacked, if it has a count
    Count result_offset = 0;
    Ref<const datatype::Datatype> type = {};
    Ref<OperationRequest> request = {};
  };

  Buffer contents(Count bytes) const { return {memory.get(), bytes}; }

  std::unique_ptr<std::byte[]> memory;
  Count capacity_bytes = 0;
  Errand errand;
};

class Mail {
 public:
  explicit Mail(Communicator& its_comm) : comm(its_comm), engine(its_comm.engine()) {}
  Mail(const Mail&) = delete;
  ~Mail();

  Parcel& take(Count bytes);
  void give_back(Parcel& parcel);

  // `from` may be any_source.
  void receive(engine::Transfer& transfer, int from, Tag tag, const Buffer& buffer) const;
  void send(engine::Transfer& transfer, int to, Tag tag, const Buffer& buffer,
            engine::SendMode mode = engine::SendMode::standard) const {
    engine.send(transfer, comm.peer(to), envelope_to(to, tag), buffer, mode);
  }
  bool try_send(int to, Tag tag, const Buffer& buffer) const {
    return engine::Engine::try_send(comm.peer(to), envelope_to(to, tag), buffer);
  }

  Communicator& comm;
  engine::Engine& engine;

 private:
  engine::Envelope envelope_to(int rank, Tag tag) const {
    return {comm.send_context(rank, Traffic::point_to_point), comm.rank(), static_cast<int>(tag)};
  }

  std::vector<std::unique_ptr<Parcel>> spare_;
};

}  // namespace shoal::mpi::rma
