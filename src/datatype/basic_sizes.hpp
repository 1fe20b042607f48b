// A type as it lies in a file whose basic elements have other sizes than in memory.
#pragma once

#include <functional>

#include "datatype/constructors.hpp"

namespace shoal::datatype {

// Builds `type` anew from runs of bytes, each as long as `bytes_of` says of the predefined type
// that it stands for. As the standard asks, displacements in elements scale, and those in bytes do
// not.
Ref<const Datatype> with_basic_sizes(const Datatype& type,
                                     const std::function<Count(const Datatype&)>& bytes_of,
                                     const Datatype& byte, const ArrayConstants& constants);

}  // namespace shoal::datatype
