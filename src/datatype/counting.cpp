#include "datatype/counting.hpp"

#include "datatype/checked.hpp"
#include "datatype/definition.hpp"

namespace shoal::datatype {
namespace {

using Measure = Count Bounds::*;

// The length of a prefix of the stream in another measure, if it ends between basic elements.
std::optional<Count> convert(Count amount, const Datatype& type, Measure from, Measure to) {
  Count result = 0;
  const Datatype* current = &type;
  while (true) {
    const Definition& definition = current->definition();
    const Bounds& bounds = definition.map.bounds;
    result = checked_add(result, checked_multiply(amount / bounds.*from, bounds.*to));
    amount %= bounds.*from;
    if (amount == 0) return result;
    if (definition.signature.empty()) return std::nullopt;
    for (const Member& member : definition.signature) {
      current = member.type;
      const Bounds& inner = current->definition().map.bounds;
      if (amount < member.count * inner.*from) break;
      amount -= member.count * inner.*from;
      result = checked_add(result, member.count * inner.*to);
    }
  }
}

}  // namespace

Count packed_size(Count count, const Datatype& type) {
  check_count(count);
  return checked_multiply(count, type.size());
}

std::optional<Count> basic_elements(Count bytes, const Datatype& type) {
  if (type.size() == 0) return whole_elements(bytes, type);
  return convert(bytes, type, &Bounds::size, &Bounds::elements);
}

Count bytes_of_basic_elements(Count elements, const Datatype& type) {
  check_count(elements);
  if (type.size() == 0) return 0;
  return convert(elements, type, &Bounds::elements, &Bounds::size).value();
}

}  // namespace shoal::datatype
