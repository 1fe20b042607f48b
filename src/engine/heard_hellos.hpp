// The HELLOs that this process has heard. One that is played again cannot open a channel, for its
// sender cannot sign the ACK. But it would be welcomed, and keep the true peer out meanwhile.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <vector>

#include "base/secret.hpp"

namespace shoal::engine {

class HeardHellos {
 public:
  // False if it is among the last so many.
  bool add(const Nonce& nonce) {
    std::uint64_t mark = 0;
    std::memcpy(&mark, nonce.data(), sizeof mark);
    if (std::ranges::find(marks_, mark) != marks_.end()) return false;
    if (marks_.size() < remembered_max) marks_.emplace_back();
    marks_[count_++ % remembered_max] = mark;
    return true;
  }

 private:
  static constexpr std::size_t remembered_max = 1 << 14;

  std::vector<std::uint64_t> marks_;
  std::size_t count_ = 0;
};

}  // namespace shoal::engine
