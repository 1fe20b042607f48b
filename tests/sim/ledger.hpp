// The buffers and transfers of a script, and the judgement of how they ended.
#pragma once

#include <deque>
#include <optional>
#include <vector>

#include "script.hpp"

namespace shoal::sim {

class Ledger {
 public:
  struct Side {
    engine::Transfer transfer;
    std::vector<std::byte> memory;
    datatype::Buffer buffer;
  };
  struct Entry {
    Side send;
    Side receive;
    std::optional<engine::Status> probed;
  };

  // `strided` is a byte with an extent of two.
  Ledger(const Script& script, const datatype::Datatype& strided);

  Entry& operator[](int exchange) { return entries_[exchange]; }

  // Every message was received once, whole, and in order, unless a `dead` rank was at either end.
  void audit(const std::vector<bool>& dead) const;

 private:
  void audit_send(int exchange, bool to_the_dead) const;
  void audit_receive(int exchange, int message) const;

  const Script& script_;
  std::deque<Entry> entries_;
};

}  // namespace shoal::sim
