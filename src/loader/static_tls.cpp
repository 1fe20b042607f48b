#include "loader/static_tls.hpp"

#include "loader/freestanding.hpp"
#include "loader/start_again.hpp"

namespace shoal::loader {
namespace {

constexpr const char* tunable = "glibc.rtld.optional_static_tls=";

constinit Text raised_tunables;

bool asks_for_static_tls(const link_map& library) {
  for (const ElfW(Dyn)* entry = library.l_ld; entry && entry->d_tag != DT_NULL; ++entry) {
    if (entry->d_tag == DT_FLAGS) return (entry->d_un.d_val & DF_STATIC_TLS) != 0;
  }
  return false;
}

// As in glibc, the last mention counts.
std::size_t reserve_in(const char* tunables) {
  std::size_t bytes = 0;
  for (; *tunables; ++tunables) {
    if (const char* digits = after(tunables, tunable)) bytes = number_at(digits);
  }
  return bytes;
}

}  // namespace

std::size_t static_tls_bytes(const link_map& library) {
  if (!library.l_prev || !asks_for_static_tls(library)) return 0;
  // A shared library is linked at address 0, with its headers first.
  const auto* header = reinterpret_cast<const ElfW(Ehdr)*>(library.l_addr);
  if (!header) return 0;
  const auto* segments = reinterpret_cast<const ElfW(Phdr)*>(library.l_addr + header->e_phoff);
  for (unsigned index = 0; index < header->e_phnum; ++index) {
    if (segments[index].p_type == PT_TLS) return segments[index].p_memsz + segments[index].p_align;
  }
  return 0;
}

void ensure_tls_reserve(std::size_t bytes, char** arguments, char** environment) {
  constexpr std::size_t spare_bytes = 16384;  // for libraries that are opened later
  char** entry = environment;
  while (*entry && !after(*entry, "GLIBC_TUNABLES=")) ++entry;
  if (!*entry || reserve_in(*entry) >= bytes) return;
  raised_tunables.clear() << *entry << ':' << tunable << bytes + spare_bytes;
  if (reserve_in(raised_tunables.data()) != bytes + spare_bytes) return;  // it did not fit
  start_again_with(raised_tunables.data(), arguments, environment);
}

}  // namespace shoal::loader
