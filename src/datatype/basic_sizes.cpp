#include "datatype/basic_sizes.hpp"

#include <deque>
#include <unordered_map>

#include "datatype/definition.hpp"

namespace shoal::datatype {
namespace {

// Gives back a constructor's arguments in the order in which the recipe took them.
class RecipeReader {
 public:
  explicit RecipeReader(const Recipe& recipe) : recipe_(recipe) {}

  Count integer() { return recipe_.integers[integers_++]; }
  Count count() { return is_large() ? recipe_.large_counts[large_counts_++] : integer(); }
  Count address() { return is_large() ? count() : recipe_.addresses[addresses_++]; }
  IntView several(Count length, Count (RecipeReader::*next)()) {
    std::vector<Count>& values = arrays_.emplace_back(length);
    for (Count& value : values) value = (this->*next)();
    return {values.data(), values.size()};
  }

 private:
  bool is_large() const { return recipe_.form == Form::large; }

  const Recipe& recipe_;
  std::size_t integers_ = 0;
  std::size_t addresses_ = 0;
  std::size_t large_counts_ = 0;
  std::deque<std::vector<Count>> arrays_;
};

Ref<Datatype> construct_array(Combiner combiner, RecipeReader& read, const Datatype& old,
                              const ArrayConstants& constants) {
  constexpr auto counts = &RecipeReader::count;
  constexpr auto integers = &RecipeReader::integer;
  if (combiner == Combiner::subarray) {
    const Count dimensions = read.integer();
    const IntView sizes = read.several(dimensions, counts);
    const IntView subsizes = read.several(dimensions, counts);
    const IntView starts = read.several(dimensions, counts);
    return subarray(sizes, subsizes, starts, static_cast<int>(read.integer()), old, constants,
                    Form::large);
  }
  const auto size = static_cast<int>(read.integer());
  const auto rank = static_cast<int>(read.integer());
  const Count dimensions = read.integer();
  const IntView sizes = read.several(dimensions, counts);
  const IntView distributions = read.several(dimensions, integers);
  const IntView arguments = read.several(dimensions, integers);
  const IntView grid = read.several(dimensions, integers);
  return darray(size, rank, sizes, distributions, arguments, grid, static_cast<int>(read.integer()),
                old, constants, Form::large);
}

Ref<Datatype> construct(const Recipe& recipe, std::span<const Datatype* const> olds,
                        const ArrayConstants& constants) {
  constexpr auto counts = &RecipeReader::count;
  constexpr auto addresses = &RecipeReader::address;
  RecipeReader read(recipe);
  const Combiner combiner = recipe.combiner;
  if (combiner == Combiner::dup) return dup(*olds[0]);
  if (combiner == Combiner::subarray || combiner == Combiner::darray) {
    return construct_array(combiner, read, *olds[0], constants);
  }
  if (combiner == Combiner::resized) {
    const Count lower_bound = read.address();
    return resized(*olds[0], lower_bound, read.address(), Form::large);
  }
  const Count count = read.count();
  if (combiner == Combiner::contiguous) return contiguous(count, *olds[0], Form::large);
  if (combiner == Combiner::indexed || combiner == Combiner::hindexed ||
      combiner == Combiner::struct_) {
    const IntView lengths = read.several(count, counts);
    const IntView places = read.several(count, combiner == Combiner::indexed ? counts : addresses);
    if (combiner == Combiner::struct_) return structure(lengths, places, olds, Form::large);
    return (combiner == Combiner::indexed ? indexed : hindexed)(lengths, places, *olds[0],
                                                                Form::large);
  }
  const Count length = read.count();
  switch (combiner) {
    case Combiner::vector: return vector(count, length, read.count(), *olds[0], Form::large);
    case Combiner::hvector: return hvector(count, length, read.address(), *olds[0], Form::large);
    case Combiner::indexed_block:
      return indexed_block(length, read.several(count, counts), *olds[0], Form::large);
    default: return hindexed_block(length, read.several(count, addresses), *olds[0], Form::large);
  }
}

}  // namespace

Ref<const Datatype> with_basic_sizes(const Datatype& type,
                                     const std::function<Count(const Datatype&)>& bytes_of,
                                     const Datatype& byte, const ArrayConstants& constants) {
  std::unordered_map<const Datatype*, Ref<const Datatype>> made;
  // Types nest too deep for recursion.
  for (std::vector<const Datatype*> pending{&type}; !pending.empty();) {
    const Datatype* const next = pending.back();
    const std::size_t waiting = pending.size();
    if (made.contains(next)) {
      pending.pop_back();
    } else if (next->is_predefined()) {
      // One without data is a marker of a bound.
      made[next] = next;
      if (next->size() > 0) made[next] = contiguous(bytes_of(*next), byte, Form::large);
    } else {
      const Recipe& recipe = next->definition().recipe;
      std::vector<const Datatype*> olds;
      for (const Ref<Datatype>& old : recipe.types) {
        const auto found = made.find(old.get());
        found == made.end() ? pending.push_back(old.get()) : olds.push_back(found->second.get());
      }
      if (pending.size() == waiting) made[next] = construct(recipe, olds, constants);
    }
  }
  return made[&type];
}

}  // namespace shoal::datatype
