// Between an ABI's constants and the core's enumerations. The generated meanings.hpp has an array
// for each section of api/constants.txt that names a core type.
#pragma once

#include <cstddef>
#include <cstdint>

#include "base/error.hpp"

namespace shoal::binding {

template <class Core>
struct Meaning {
  std::int64_t constant;
  Core core;
};

// Or null.
template <class Core, std::size_t size>
const Core* find_meaning(const Meaning<Core> (&meanings)[size], std::int64_t constant) {
  for (const Meaning<Core>& meaning : meanings) {
    if (meaning.constant == constant) return &meaning.core;
  }
  return nullptr;
}

template <class Core, std::size_t size>
Core to_meaning(const Meaning<Core> (&meanings)[size], int constant, const char* name) {
  const Core* core = find_meaning(meanings, constant);
  if (!core)
    fail(ErrorClass::arg, "{} is {}, which is none of the constants for it", name, constant);
  return *core;
}

// -1 if this ABI has no constant for it.
template <class Core, std::size_t size>
int to_constant(const Meaning<Core> (&meanings)[size], Core core) {
  for (const Meaning<Core>& meaning : meanings) {
    if (meaning.core == core) return static_cast<int>(meaning.constant);
  }
  return -1;
}

}  // namespace shoal::binding
