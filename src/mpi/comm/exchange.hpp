// How the members of a new communicator tell each other about themselves.
#pragma once

#include <cstring>
#include <optional>
#include <span>
#include <vector>

#include "mpi/coll/collectives.hpp"
#include "mpi/comm/communicator.hpp"

namespace shoal::mpi {

// This process's card for a communicator that is to receive on `lease`.
Card own_card(Instance& instance, const ContextLease& lease);

template <class Record>
std::vector<Record> records_from(std::span<const std::byte> bytes) {
  std::vector<Record> records(bytes.size() / sizeof(Record));
  if (!records.empty()) std::memcpy(records.data(), bytes.data(), records.size() * sizeof(Record));
  return records;
}

// By rank. `remote` is empty in an intracommunicator.
template <class Record>
struct Shared {
  std::vector<Record> local;
  std::vector<Record> remote;

  static Shared from(const Communicator& comm, std::span<const std::byte> local_bytes,
                     std::span<const std::byte> remote_bytes) {
    return {records_from<Record>(local_bytes),
            comm.is_inter() ? records_from<Record>(remote_bytes) : std::vector<Record>()};
  }
};

// Collective over both groups of `comm`.
template <class Record>
Shared<Record> share(Communicator& comm, const Record& own) {
  Shared<Record> shared;
  coll::share_records(
      coll::Form::blocking, std::as_bytes(std::span(&own, 1)),
      [&](auto local, auto remote) { shared = Shared<Record>::from(comm, local, remote); }, comm);
  return shared;
}

// Blocking messages that none of the program's own can match.
struct SideChannel {
  const Communicator& comm;
  Traffic traffic;
  int tag;

  // Does nothing if `to` is lost, or `comm` is revoked.
  void send(int to, std::span<const std::byte> out) const;
  // A message of any length, or nothing if `from` is lost or `comm` is revoked.
  std::optional<std::vector<std::byte>> receive(int from) const;
  // Whether both ended well and `in` was filled.
  bool send_and_receive(int to, std::span<const std::byte> out, int from,
                        std::span<std::byte> in) const;

  void start_send(engine::Transfer& transfer, int to, std::span<const std::byte> out) const;
  engine::Envelope envelope_from(int rank) const {
    return {comm.receive_context(traffic), rank, tag};
  }
};

// Collective over `ranks` of `comm` alone, of which this process is number `place`. Gives the cards
// in that order.
std::vector<Card> share_in_subgroup(const Communicator& comm, std::span<const int> ranks, int place,
                                    int tag, const Card& own);

void check_tag(int tag);

}  // namespace shoal::mpi
