// Combines an operand with this rank's own while it arrives, so that it is never copied.
#pragma once

#include <algorithm>
#include <array>
#include <cstring>

#include "base/rounding.hpp"
#include "datatype/operator.hpp"
#include "engine/transfer.hpp"

namespace shoal::mpi::coll {

class Combiner final : public engine::Sink {
 public:
  static bool can_do(const datatype::Operator& op, const datatype::Datatype& type) {
    return !op.is_user_defined() && type.is_contiguous(2) && type.true_lower_bound() == 0 &&
           type.size() <= Count{element_bytes_max};
  }

  // `result` may be `own`.
  Combiner(const datatype::Operator& op, const datatype::Datatype& type, bool own_on_left,
           const void* own, void* result)
      : op_(op),
        type_(type),
        element_bytes_(type.size()),
        own_on_left_(own_on_left),
        own_(static_cast<const std::byte*>(own)),
        result_(static_cast<std::byte*>(result)) {}

  void take(std::span<const std::byte> piece) override {
    if (cut_bytes_ != 0) piece = take_part_of_element(piece);
    const std::size_t elements = piece.size() / element_bytes_;
    combine(piece.data(), elements);
    piece = piece.subspan(elements * element_bytes_);
    if (!piece.empty()) take_part_of_element(piece);
  }

 private:
  static constexpr std::size_t element_bytes_max = 32;

  // Returns the rest.
  std::span<const std::byte> take_part_of_element(std::span<const std::byte> piece) {
    const std::size_t bytes = std::min(piece.size(), element_bytes_ - cut_bytes_);
    std::memcpy(&cut_[cut_bytes_], piece.data(), bytes);
    cut_bytes_ = (cut_bytes_ + bytes) % element_bytes_;
    if (cut_bytes_ == 0) combine(cut_.data(), 1);
    return piece.subspan(bytes);
  }

  void combine(const std::byte* theirs, std::size_t elements) {
    rounding_.apply_to([&] {
      op_.combine(own_on_left_ ? own_ : theirs, own_on_left_ ? theirs : own_, result_,
                  static_cast<Count>(elements), type_);
    });
    own_ += elements * element_bytes_;
    result_ += elements * element_bytes_;
  }

  const datatype::Operator& op_;
  const datatype::Datatype& type_;
  const std::size_t element_bytes_;
  const bool own_on_left_;
  const Rounding rounding_;
  const std::byte* own_;
  std::byte* result_;
  std::size_t cut_bytes_ = 0;  // of an element that the last piece ended in
  std::array<std::byte, element_bytes_max> cut_;
};

}  // namespace shoal::mpi::coll
