// The dynamic symbols of an object that is mapped, though not yet relocated.
#pragma once

#include <link.h>

#include <cstddef>
#include <cstdint>

namespace shoal::loader {

class ElfSymbols {
 public:
  explicit ElfSymbols(const link_map& object);

  // In constant time, since every object of every process is asked.
  bool defines(const char* name) const;

  // Whether it imports or defines a symbol whose name begins so.
  bool mentions(const char* prefix) const;

 private:
  const ElfW(Sym) * symbols_ = nullptr;
  const char* names_ = nullptr;
  std::size_t names_bytes_ = 0;
  const std::uint32_t* gnu_hash_ = nullptr;
  const std::uint32_t* sysv_hash_ = nullptr;
};

}  // namespace shoal::loader
