#include "datatype/datatype.hpp"

#include "datatype/checked.hpp"
#include "datatype/definition.hpp"

namespace shoal::datatype {

Datatype::Datatype(std::unique_ptr<Definition> definition) : definition_(std::move(definition)) {
  const Bounds& bounds = definition_->map.bounds;
  size_ = bounds.size;
  lower_bound_ = bounds.lower_bound();
  extent_ = bounds.extent();
  checked_add(lower_bound_, extent_);  // for upper_bound()
  true_lower_bound_ = bounds.data_begin;
  true_extent_ = checked_subtract(bounds.data_end, bounds.data_begin);
  dense_ = !definition_->map.shape.node;
}

Datatype::~Datatype() = default;

void Datatype::set_name(std::string_view name) {
  name_ = name.substr(0, name.find_last_not_of(' ') + 1);
}

void Datatype::dispose() {
  if (dying_list_) {
    next_dying_ = std::exchange(*dying_list_, this);
    return;
  }
  Datatype* dying = this;
  while (dying) {
    Datatype* type = std::exchange(dying, dying->next_dying_);
    for (Ref<Datatype>& reference : type->definition_->recipe.types) {
      Datatype* old = reference.leak();
      old->dying_list_ = &dying;
      old->release();
      old->dying_list_ = nullptr;
    }
    delete type;
  }
}

}  // namespace shoal::datatype
