// A rank's connection to the daemon of its host.
#pragma once

#include <optional>
#include <vector>

#include "base/fd.hpp"
#include "control/rank_messages.hpp"
#include "rank/succession.hpp"

namespace shoal::rank {

class DaemonLink {
 public:
  // Joins the job that the environment names: mpiexec's, or that of a launcher that speaks PMIx.
  // There is none for a program that was started by itself, or by a rank. Throws an Error if the
  // daemon refuses. A candidate waits here until it is a rank.
  static std::optional<DaemonLink> join(bool run_alone);
  // For a program that was started without mpiexec: starts one, as the coordinator of a job whose
  // rank 0 is this process.
  static DaemonLink found_job(std::uint32_t job);

  const control::Admitted& admission() const { return admission_; }
  // What a replacement has been fed.
  Inheritance& inheritance() { return inheritance_; }
  // The process is not the daemon's child.
  bool is_adopted() const { return is_adopted_; }
  int descriptor() const { return socket_.get(); }

  // A daemon that has gone shows in receive().
  void send(const control::FromRank& message) const;
  // Needs no gate. The process must then exit.
  void abort(control::Abort abort) const;
  // The end of MPI_Finalize.
  void leave() const;
  // Waits for the next message. There is none if the daemon has gone.
  std::optional<control::ToRank> receive();
  // Those that came with the last message.
  std::vector<Fd> take_descriptors() { return std::exchange(enclosures_, {}); }

  // In a process that was rebuilt from an image: goes on with its new daemon.
  control::Arrived reconnect(const Fd& socket);

 private:
  explicit DaemonLink(Fd socket) : socket_(std::move(socket)) {}
  static DaemonLink join_as_adopted(const std::string& socket, std::uint32_t index);
  // Gives the refusal, if any.
  std::optional<control::Refused> enter(std::uint32_t index);
  bool read_exactly(void* data, std::size_t bytes);

  Fd socket_;
  std::vector<Fd> enclosures_;
  control::Admitted admission_;
  Inheritance inheritance_;
  bool is_adopted_ = false;
};

}  // namespace shoal::rank
