#include "rank/succession.hpp"

#include <array>
#include <new>
#include <utility>

#include "control/archive.hpp"

namespace shoal::rank {

// The first piece has the two lengths.
using Lengths = std::array<std::uint64_t, 2>;

Testament::Testament(std::string record, std::string_view state, std::size_t piece_bytes)
    : record_(std::move(record)), state_(state), piece_bytes_(piece_bytes) {}

std::string Testament::next_piece() {
  std::string piece;
  if (!std::exchange(begun_, true)) {
    control::append_record(piece, Lengths{record_.size(), state_.size()});
  }
  const std::string_view of_record = std::string_view(record_).substr(record_sent_, piece_bytes_);
  const std::string_view of_state = state_.substr(0, piece_bytes_ - of_record.size());
  record_sent_ += of_record.size();
  state_.remove_prefix(of_state.size());
  return piece.append(of_record).append(of_state);
}

void Inheritance::add(std::string_view piece) {
  if (!std::exchange(begun_, true)) {
    const auto lengths = control::take_record<Lengths>(piece);
    record_.reserve(record_bytes_ = lengths[0]);
    state_bytes_ = lengths[1];
    if (state_bytes_ > 0) state_.reset(static_cast<char*>(std::malloc(state_bytes_)));
  }
  if (state_bytes_ > 0 && !state_) throw std::bad_alloc();
  const std::string_view of_record = piece.substr(0, record_bytes_ - record_.size());
  record_ += of_record;
  piece.remove_prefix(of_record.size());
  if (piece.empty()) return;
  state_filled_ += piece.copy(state_.get() + state_filled_, state_bytes_ - state_filled_);
}

}  // namespace shoal::rank
