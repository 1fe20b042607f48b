// Notes between processes, and word of those that have gone.
//
// A note is matched by nothing and needs no credit: it travels in control frames, which pass every
// send that waits. So it gets through when the program's messages are stuck.
#pragma once

#include <vector>

#include "engine/peer.hpp"

namespace shoal::engine {

class News final : Observer {
 public:
  // Above a card for each rank of the largest job.
  static constexpr Count note_bytes_max = 64 << 20;

  explicit News(Core& core) : core_(core) {}

  NewsListener* listener = nullptr;

  // It must not be empty.
  void send_note(Peer& to, std::span<const std::uint8_t> note);
  void on_piece(Peer& from, const Frame& frame);
  void tell_of_end(const Peer& peer);
  void tell_of_job(std::uint32_t job) { add({Item::Kind::job_gone, {job, 0}}); }

 private:
  struct Item {
    enum class Kind : std::uint8_t { note, finalized, lost, job_gone };
    Kind kind;
    ProcessId process;
    std::vector<std::uint8_t> note = {};
  };

  void add(Item item);
  void transfer_done(Transfer& transfer) override;

  Core& core_;
  std::vector<Item> items_;
  Transfer bell_;  // ends in order to have them told at the end of a round of progress
};

}  // namespace shoal::engine
