#include "loader/elf_symbols.hpp"

#include "loader/freestanding.hpp"

namespace shoal::loader {
namespace {

template <class Table>
void point(const Table*& table, const link_map& object, ElfW(Addr) address) {
  // glibc has already added the load address, unless the dynamic section is read-only.
  table =
      reinterpret_cast<const Table*>(address < object.l_addr ? address + object.l_addr : address);
}

std::uint32_t gnu_hash_of(const char* name) {
  std::uint32_t hash = 5381;
  for (; *name; ++name) hash = hash * 33 + static_cast<unsigned char>(*name);
  return hash;
}

std::uint32_t sysv_hash_of(const char* name) {
  std::uint32_t hash = 0;
  for (; *name; ++name) {
    hash = (hash << 4) + static_cast<unsigned char>(*name);
    hash = (hash ^ (hash >> 24 & 0xf0)) & 0x0fffffff;
  }
  return hash;
}

}  // namespace

ElfSymbols::ElfSymbols(const link_map& object) {
  for (const ElfW(Dyn)* entry = object.l_ld; entry && entry->d_tag != DT_NULL; ++entry) {
    switch (entry->d_tag) {
      case DT_SYMTAB: point(symbols_, object, entry->d_un.d_ptr); break;
      case DT_STRTAB: point(names_, object, entry->d_un.d_ptr); break;
      case DT_STRSZ: names_bytes_ = entry->d_un.d_val; break;
      case DT_GNU_HASH: point(gnu_hash_, object, entry->d_un.d_ptr); break;
      case DT_HASH: point(sysv_hash_, object, entry->d_un.d_ptr); break;
      default: break;
    }
  }
}

bool ElfSymbols::defines(const char* name) const {
  if (!symbols_ || !names_) return false;
  const auto is_it = [&](std::uint32_t index) {
    return symbols_[index].st_shndx != SHN_UNDEF && equal(names_ + symbols_[index].st_name, name);
  };
  if (gnu_hash_ && gnu_hash_[0] > 0) {
    // Bucket count, first hashed symbol, filter words and shift; then filter, buckets and chains.
    const std::uint32_t* buckets = gnu_hash_ + 4 + gnu_hash_[2] * (sizeof(ElfW(Addr)) / 4);
    const std::uint32_t* chains = buckets + gnu_hash_[0];
    for (std::uint32_t index = buckets[gnu_hash_of(name) % gnu_hash_[0]]; index != 0; ++index) {
      if (is_it(index)) return true;
      if (chains[index - gnu_hash_[1]] & 1) break;
    }
  } else if (sysv_hash_ && sysv_hash_[0] > 0) {
    // Bucket count and chain count; then buckets and chains.
    const std::uint32_t* chains = sysv_hash_ + 2 + sysv_hash_[0];
    for (std::uint32_t index = sysv_hash_[2 + sysv_hash_of(name) % sysv_hash_[0]]; index != 0;
         index = chains[index]) {
      if (is_it(index)) return true;
    }
  }
  return false;
}

bool ElfSymbols::mentions(const char* prefix) const {
  for (std::size_t offset = 1; names_ && offset < names_bytes_; ++offset) {
    if (names_[offset - 1] == '\0' && after(names_ + offset, prefix)) return true;
  }
  return false;
}

}  // namespace shoal::loader
