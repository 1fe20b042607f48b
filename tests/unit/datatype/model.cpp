#include "model.hpp"

#include <rapidcheck.h>

#include <algorithm>
#include <complex>
#include <cstring>
#include <random>

namespace shoal::datatype::test {
namespace {

// Nesting stops here, which bounds the time of a property.
constexpr std::size_t entries_to_nest_max = 150;

Count size_of(Named basic) { return types()[basic].size(); }

Count alignment_of(Named basic) {
  return basic == Named::c_double_complex ? Count{alignof(std::complex<double>)} : size_of(basic);
}

std::string listed(const Counts& values) {
  std::string words;
  for (const Count value : values) words += text("{}{}", words.empty() ? "" : " ", value);
  return "[" + words + "]";
}

Counts picks(Count count, Count least, Count most) {
  Counts values;
  for (Count i = 0; i < count; ++i) values.push_back(pick(least, most));
  return values;
}

// Seldom zero, because that empties the type.
Count pick_length(Count most) { return pick(0, 11) == 0 ? 0 : pick(1, most); }

Sample random_vector(const Sample& old) {
  const Count count = pick_length(pick(0, 3) == 0 ? 24 : 4);
  const Count length = pick_length(3);
  const bool in_bytes = pick(0, 1) == 1;
  const Count stride = in_bytes ? pick(-40, 90) : pick(-3, 6);
  Sample sample{(in_bytes ? hvector : vector)(count, length, stride, *old.type, Form::classic),
                {},
                text("{}vector({}, {}, {}, {})", in_bytes ? "h" : "", count, length, stride,
                     old.description)};
  const Count unit = in_bytes ? 1 : old.model.extent();
  for (Count i = 0; i < count; ++i) sample.model.place(old.model, i * stride * unit, length);
  return sample;
}

Sample random_indexed(const Sample& old) {
  const Count count = pick_length(pick(0, 3) == 0 ? 24 : 4);
  const bool in_bytes = pick(0, 1) == 1;
  const bool one_length = pick(0, 1) == 1;
  const Count length = pick_length(3);
  const Counts lengths = one_length ? picks(count, length, length) : picks(count, 0, 3);
  // Small gaps make blocks that touch, and equal gaps a regular type.
  Counts places = picks(count, pick(-4, 1), pick(1, in_bytes ? 30 : 3));
  for (std::size_t i = 1; i < places.size(); ++i) places[i] += places[i - 1] + lengths[i - 1];

  Sample sample;
  sample.type = one_length ? (in_bytes ? hindexed_block : indexed_block)(length, view(places),
                                                                         *old.type, Form::classic)
                           : (in_bytes ? hindexed : indexed)(view(lengths), view(places), *old.type,
                                                             Form::classic);
  sample.description = text("{}indexed({}, {}, {})", in_bytes ? "h" : "", listed(lengths),
                            listed(places), old.description);
  const Count unit = in_bytes ? 1 : old.model.extent();
  for (std::size_t i = 0; i < places.size(); ++i) {
    sample.model.place(old.model, places[i] * unit, lengths[i]);
  }
  return sample;
}

Sample random_struct(const std::vector<Sample>& fields) {
  Sample sample;
  Counts lengths;
  Counts places;
  std::vector<const Datatype*> field_types;
  for (const Sample& field : fields) {
    lengths.push_back(pick_length(3));
    const bool touching = pick(0, 1) == 1;
    places.push_back(sample.model.data_end() +
                     (touching ? -field.model.data_begin() : pick(-30, 30)));
    field_types.push_back(field.type.get());
    sample.model.place(field.model, places.back(), lengths.back());
    sample.description += ", " + field.description;
  }
  sample.type = structure(view(lengths), view(places), field_types);
  sample.description =
      text("struct({}, {}{})", listed(lengths), listed(places), sample.description);
  return sample;
}

// The elements of an array for whose every index `owns(dimension, index)` holds, in storage order.
template <class Owns>
Model array_model(const Model& old, const Counts& sizes, int order, Owns owns) {
  Count total = 1;
  for (const Count size : sizes) total *= size;
  Model model;
  for (Count position = 0; position < total; ++position) {
    bool owned = true;
    Count rest = position;
    for (std::size_t step = 0; step < sizes.size(); ++step) {
      const std::size_t i = order == constants.order_c ? sizes.size() - 1 - step : step;
      owned = owned && owns(i, rest % sizes[i]);
      rest /= sizes[i];
    }
    if (owned) model.place(old, position * old.extent());
  }
  model.set_markers(0, total * old.extent());
  return model;
}

int pick_order() { return pick(0, 1) == 0 ? constants.order_c : constants.order_fortran; }

Sample random_subarray(const Sample& old) {
  const Counts sizes = picks(pick(1, 3), 1, 5);
  Counts subsizes;
  Counts starts;
  for (const Count size : sizes) {
    subsizes.push_back(pick_length(size));
    starts.push_back(pick(0, size - subsizes.back()));
  }
  const int order = pick_order();
  const auto owns = [&](std::size_t i, Count index) {
    return index >= starts[i] && index < starts[i] + subsizes[i];
  };
  return {subarray(view(sizes), view(subsizes), view(starts), order, *old.type, constants),
          array_model(old.model, sizes, order, owns),
          text("subarray({}, {}, {}, {}, {})", listed(sizes), listed(subsizes), listed(starts),
               order, old.description)};
}

Sample random_darray(const Sample& old) {
  const Counts sizes = picks(pick(1, 2), 1, 11);
  const Counts kinds =
      picks(std::ssize(sizes), constants.distribute_none, constants.distribute_cyclic);
  Counts grid;
  Counts coordinates;
  Counts arguments;
  Counts lengths;
  Count processes = 1;
  Count rank = 0;
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    grid.push_back(kinds[i] == constants.distribute_none ? 1 : pick(1, 3));
    coordinates.push_back(pick(0, grid[i] - 1));
    processes *= grid[i];
    rank = rank * grid[i] + coordinates[i];
    const Count more = pick(0, 2);
    const bool cyclic = kinds[i] == constants.distribute_cyclic;
    lengths.push_back((cyclic ? 1 : (sizes[i] + grid[i] - 1) / grid[i]) + more);
    arguments.push_back(more == 0 ? constants.default_argument : lengths[i]);
  }
  const int order = pick_order();
  const auto owns = [&](std::size_t i, Count index) {
    return index / lengths[i] % grid[i] == coordinates[i];
  };
  return {darray(static_cast<int>(processes), static_cast<int>(rank), view(sizes), view(kinds),
                 view(arguments), view(grid), order, *old.type, constants),
          array_model(old.model, sizes, order, owns),
          text("darray({}, {}, {}, {}, {}, {}, {})", rank, listed(sizes), listed(kinds),
               listed(arguments), listed(grid), order, old.description)};
}

Sample random_resized(const Sample& old) {
  const Count lower = pick(-9, 9);
  const Count extent = pick(0, 3) == 0 ? pick(-20, 20) : old.model.extent() * pick(1, 2);
  Sample sample{resized(*old.type, lower, extent), old.model,
                text("resized({}, {}, {})", old.description, lower, extent)};
  sample.model.set_markers(lower, lower + extent);
  return sample;
}

Sample random_contiguous(const Sample& old) {
  const Count count = pick_length(6);
  Sample sample{
      contiguous(count, *old.type), {}, text("contiguous({}, {})", count, old.description)};
  sample.model.place(old.model, 0, count);
  return sample;
}

Sample nested_sample(const std::vector<Named>& leaves, Count depth) {
  if (depth == 0) return named_sample(leaves[pick(0, std::ssize(leaves) - 1)]);
  Sample old = nested_sample(leaves, depth - 1);
  const Model& model = old.model;
  const std::size_t entries =
      model.entries.size() + model.lower_markers.size() + model.upper_markers.size();
  if (entries > entries_to_nest_max || model.data_end() - model.data_begin() > 2000 ||
      std::abs(model.extent()) > 2000) {
    return old;
  }
  switch (pick(0, 10)) {
    case 0: return random_contiguous(old);
    case 1:
    case 2: return random_vector(old);
    case 3:
    case 4: return random_indexed(old);
    case 5: return random_subarray(old);
    case 6: return random_darray(old);
    case 7: return random_resized(old);
    case 8: return {dup(*old.type), old.model, text("dup({})", old.description)};
    default: break;
  }
  std::vector<Sample> fields;
  for (Count i = pick(0, 3); i > 0; --i)
    fields.push_back(nested_sample(leaves, pick(0, depth / 2)));
  fields.insert(fields.begin() + pick(0, std::ssize(fields)), old);
  return random_struct(fields);
}

}  // namespace

Count Model::size() const {
  Count sum = 0;
  for (const Entry& entry : entries) sum += size_of(entry.basic);
  return sum;
}

Count Model::data_begin() const {
  Count least = entries.empty() ? 0 : entries[0].at;
  for (const Entry& entry : entries) least = std::min(least, entry.at);
  return least;
}

Count Model::data_end() const {
  Count most = data_begin();
  for (const Entry& entry : entries) most = std::max(most, entry.at + size_of(entry.basic));
  return most;
}

Count Model::lower_bound() const {
  return lower_markers.empty() ? data_begin() : std::ranges::min(lower_markers);
}

Count Model::extent() const {
  if (!upper_markers.empty()) return std::ranges::max(upper_markers) - lower_bound();
  Count alignment = 1;
  for (const Entry& entry : entries) alignment = std::max(alignment, alignment_of(entry.basic));
  Count padded = data_end() - lower_bound();
  for (const Count end : padded_ends) padded = std::max(padded, end - lower_bound());
  while (padded % alignment != 0) ++padded;
  return padded;
}

void Model::place(const Model& old, Count at, Count count) {
  const Count step = count > 1 ? old.extent() : 0;
  const bool is_padded = !old.entries.empty() && old.upper_markers.empty();
  const Count end = is_padded ? old.lower_bound() + old.extent() : 0;
  for (Count i = 0; i < count; ++i, at += step) {
    if (is_padded) padded_ends.push_back(at + end);
    for (const Entry& entry : old.entries) entries.push_back({entry.basic, entry.at + at});
    for (const Count marker : old.lower_markers) lower_markers.push_back(marker + at);
    for (const Count marker : old.upper_markers) upper_markers.push_back(marker + at);
  }
}

void Model::set_markers(Count lower, Count upper) {
  lower_markers = {lower};
  upper_markers = {upper};
}

Counts Model::byte_places() const {
  Counts places;
  for (const Entry& entry : entries) {
    const Count end = entry.at + size_of(entry.basic);
    for (Count at = entry.at; at < end; ++at) places.push_back(at);
  }
  return places;
}

Predefined& types() {
  static Predefined predefined;
  return predefined;
}

Sample named_sample(Named which) {
  Sample sample{&types()[which], {}, types()[which].name()};
  Model& model = sample.model;
  switch (which) {
    case Named::lb: model.lower_markers = {0}; break;
    case Named::ub: model.upper_markers = {0}; break;
    case Named::short_int: model.entries = {{Named::short_, 0}, {Named::int_, 4}}; break;
    case Named::double_int: model.entries = {{Named::double_, 0}, {Named::int_, 8}}; break;
    case Named::two_int: model.entries = {{Named::int_, 0}, {Named::int_, 4}}; break;
    default: model.entries = {{which, 0}};
  }
  return sample;
}

Count pick(Count least, Count most) {
  return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange(least, most + 1));
}

Sample random_sample(const std::vector<Named>& leaves) { return nested_sample(leaves, pick(1, 5)); }

Sample random_sample() {
  using enum Named;
  return random_sample({char_, char_, short_, int_, int_, long_, double_, double_, long_double,
                        c_double_complex, short_int, double_int, two_int, lb, ub});
}

Bytes random_bytes(Count size) {
  std::mt19937_64 random(pick(0, 1 << 30));
  Bytes bytes(size);
  for (Count at = 0; at < size; at += 8) {
    const std::uint64_t word = random();
    std::memcpy(&bytes[at], &word, std::min<Count>(8, size - at));
  }
  return bytes;
}

}  // namespace shoal::datatype::test
