// The steps from which every constructor makes its type.
#pragma once

#include "datatype/definition.hpp"

namespace shoal::datatype {

TypeMap shifted(const TypeMap& map, Count bytes);
TypeMap with_markers(TypeMap map, Count lower_bound, Count extent);

// Type maps that are to follow one another.
class Blocks {
 public:
  void append(const TypeMap& block);

 private:
  friend class Builder;

  Bounds bounds_;
  std::vector<Shape> shapes_;
};

class Builder {
 public:
  Builder(Combiner combiner, Form form);

  Recipe& recipe() { return definition_->recipe; }

  TypeMap repeat(const TypeMap& map, Count count, Count stride);
  // `count` elements of `old`, each an extent after the last.
  TypeMap array_of(const Datatype& old, Count count);
  TypeMap concatenate(const Blocks& blocks);

  // Appends to the signature, for a type that is made of several others.
  void add_member(const Datatype& type, Count count);
  std::unique_ptr<Definition> take_definition(const TypeMap& map);
  // Ends a type that is made of `old` alone, and adds `old` to the recipe.
  Ref<Datatype> finish(const TypeMap& map, const Datatype& old);

 private:
  std::unique_ptr<Definition> definition_ = std::make_unique<Definition>();
  // The last array_of(). Equal blocks then share one node, by which the layout knows them as equal.
  Member last_array_{nullptr, 0};
  TypeMap last_array_map_;
};

}  // namespace shoal::datatype
