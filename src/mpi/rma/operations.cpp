// Checks an operation's arguments and its epoch, and hands it to its target.
#include <algorithm>
#include <array>

#include "base/bytes.hpp"
#include "datatype/definition.hpp"
#include "mpi/rma/window.hpp"

namespace shoal::mpi::rma {
namespace {

inline void check_room(const char* from, Count bytes, const char* to, Count room,
                       const Place& place) {
  if (bytes <= room || place.rank == proc_null) return;
  fail(ErrorClass::truncate, "the {} has {} bytes, but the {} has room for {}", from, bytes, to,
       room);
}

inline Count bytes_at(const Place& place) { return place.count * place.type.size(); }

[[noreturn, gnu::cold]] void fail_range(Count part_bytes, const Place& place) {
  if (place.displacement < 0) {
    fail(ErrorClass::disp, "target_disp is {}, and must not be negative", place.displacement);
  }
  fail(ErrorClass::rma_range,
       "the data at displacement {} does not fit into the {} bytes that rank {} has in the window",
       place.displacement, part_bytes, place.rank);
}

// Gives the place's offset in a part of `part_bytes`.
[[gnu::always_inline]] inline Count offset_in(Count part_bytes, Count unit_bytes,
                                              const Place& place) {
  Count offset = 0;
  Count first = 0;  // of the first element's data, and of the last one's
  Count last = 0;
  const bool overflows = __builtin_mul_overflow(place.displacement, unit_bytes, &offset) ||
                         __builtin_add_overflow(offset, place.type.true_lower_bound(), &first) ||
                         __builtin_mul_overflow(place.count - 1, place.type.extent(), &last) ||
                         __builtin_add_overflow(first, last, &last);
  if (overflows || (offset | first | last) < 0 ||
      std::max(first, last) > part_bytes - place.type.true_extent()) [[unlikely]]
    fail_range(part_bytes, place);
  return offset;
}

[[gnu::always_inline]] inline void copy_data(const Buffer& to, const Buffer& from) {
  const auto bytes = static_cast<std::size_t>(from.bytes());
  if (bytes > 16 || !to.is_contiguous() || !from.is_contiguous()) return datatype::copy(to, from);
  copy_bytes(to.first_byte(), from.first_byte(), bytes);
}

}  // namespace

[[gnu::always_inline]] inline Target& Window::target_in_epoch(int rank) {
  Target& at = target(rank);
  if (at.epoch < Target::Epoch::locked) open_epoch_at(at);
  return at;
}

// Most of the work of a small operation would be to describe it, so that is done only for commands.
template <class Directly, class Describe>
[[gnu::always_inline]] inline void Window::issue(const Place& place, Count bytes, Directly directly,
                                                 Describe describe) {
  if (place.rank == proc_null) return;
  Target& at = target_in_epoch(place.rank);
  if (bytes == 0) return;
  const Member& part = member(place.rank);
  const Count offset = flavor_ == Flavor::dynamic ? place.displacement
                                                  : offset_in(part.bytes, part.unit_bytes, place);
  const Target::View* view = at.view();
  const Count start = offset + (view ? reinterpret_cast<Count>(view->base) : 0);
  const Buffer there{reinterpret_cast<void*>(start), place.count, &place.type};
  if (view) return directly(there, *view->guard);
  Operation operation = describe();
  operation.place = there;
  operation.bytes = bytes;
  at.issue(operation);
}

void Window::put(const Buffer& origin, const Place& place, OperationRequest* request) {
  check_room("origin", origin.bytes(), "target", bytes_at(place), place);
  const auto directly = [&](const Buffer& there, Guard&) {
    copy_data(there, origin);
    has_stored_ = true;
  };
  issue(place, origin.bytes(), directly, [&] {
    return Operation{.kind = Operation::Kind::put, .operand = origin, .request = request};
  });
}

void Window::get(const Buffer& result, const Place& place, OperationRequest* request) {
  check_room("target", bytes_at(place), "origin", result.bytes(), place);
  const auto directly = [&](const Buffer& there, Guard&) { copy_data(result, there); };
  issue(place, bytes_at(place), directly, [&] {
    return Operation{.kind = Operation::Kind::get, .result = result, .request = request};
  });
}

void Window::accumulate(const Buffer& origin, const Place& place, const datatype::Operator& op,
                        OperationRequest* request) {
  const Arithmetic arithmetic = arithmetic_for(op, origin, place.type);
  if (arithmetic.op == datatype::BuiltinOp::no_op) {
    fail(ErrorClass::op, "MPI_NO_OP is only for the calls that fetch a result");
  }
  check_room("origin", origin.bytes(), "target", bytes_at(place), place);
  const auto directly = [&](const Buffer& there, Guard& guard) {
    const Guard::Accumulating atomically(guard, comm_->instance().pid);
    accumulate_into(there, origin, arithmetic);
    has_stored_ = true;
  };
  issue(place, origin.bytes(), directly, [&] {
    return Operation{.kind = Operation::Kind::accumulate,
                     .operand = origin,
                     .arithmetic = arithmetic,
                     .request = request};
  });
}

void Window::get_accumulate(const Buffer& origin, const Buffer& result, const Place& place,
                            const datatype::Operator& op, OperationRequest* request) {
  Arithmetic arithmetic = arithmetic_for(op, origin, place.type);
  const Count bytes = bytes_at(place);
  if (origin.bytes() == 0) arithmetic = {datatype::BuiltinOp::no_op};
  const bool only_fetches = arithmetic.op == datatype::BuiltinOp::no_op;
  check_room("target", bytes, "result", result.bytes(), place);
  if (!only_fetches) check_room("origin", origin.bytes(), "target", bytes, place);
  const auto directly = [&](const Buffer& there, Guard& guard) {
    const Guard::Accumulating atomically(guard, comm_->instance().pid);
    copy_data(result, there);
    accumulate_into(there, origin, arithmetic);
    has_stored_ = true;
  };
  issue(place, bytes, directly, [&] {
    return Operation{.kind = Operation::Kind::get_accumulate,
                     .operand = only_fetches ? Buffer{} : origin,
                     .result = result,
                     .arithmetic = arithmetic,
                     .request = request};
  });
}

void Window::compare_and_swap(const Buffer& origin, const void* compared, const Buffer& result,
                              const Place& place) {
  using datatype::Family;
  const datatype::Datatype* element = datatype::element_of(place.type);
  const Family family = element ? element->definition().family : Family::real;
  if (!place.type.is_predefined() || family > Family::integer) {
    fail(ErrorClass::type,
         "only a predefined integer, logical or byte can be compared and swapped");
  }
  const Count bytes = place.type.size();
  const auto directly = [&](const Buffer& there, Guard& guard) {
    std::array<std::byte, 16> old;  // the result may share its memory with the others
    const Guard::Accumulating atomically(guard, comm_->instance().pid);
    std::memcpy(old.data(), there.first_byte(), bytes);
    if (std::memcmp(old.data(), compared, bytes) == 0) copy_data(there, origin);
    std::memcpy(result.first_byte(), old.data(), bytes);
    has_stored_ = true;
  };
  issue(place, bytes, directly, [&] {
    return Operation{.kind = Operation::Kind::compare_and_swap,
                     .operand = origin,
                     .result = result,
                     .compared = compared};
  });
}

}  // namespace shoal::mpi::rma
