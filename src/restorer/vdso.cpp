#include "restorer/vdso.hpp"

#include <elf.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include <cstring>

#include "loader/freestanding.hpp"
#include "restorer/link.hpp"
#include "restorer/machine.hpp"

namespace shoal::restorer {
namespace {

using image::VdsoLayout;

std::uint64_t take_hexadecimal(const char*& at) {
  std::uint64_t number = 0;
  for (; *at != '-' && *at != ' '; ++at) number = number * 16 + *at - (*at > '9' ? 'a' - 10 : '0');
  ++at;
  return number;
}

VdsoLayout find_own_vdso() {
  static char maps[32 << 10];
  const char* const path = "/proc/self/maps";
  const long file = must(system_call(SYS_openat, AT_FDCWD, path, O_RDONLY), "cannot open ", path);
  std::size_t size = 0;
  while (const long got = system_call(SYS_read, file, maps + size, sizeof maps - 1 - size)) {
    size += must(got, "cannot read ", path);
  }
  system_call(SYS_close, file);

  VdsoLayout layout;
  for (const char* at = maps; *at; ++at) {
    const std::uint64_t start = take_hexadecimal(at);
    const std::uint64_t end = take_hexadecimal(at);
    while (*at != '\n' && *at != '/' && *at != '[') ++at;
    const bool is_code = loader::after(at, "[vdso]");
    if ((is_code || loader::after(at, "[vvar")) && layout.count < layout.parts.size()) {
      if (is_code) layout.code = layout.count;
      layout.parts[layout.count++] = {start, end - start};
    }
    while (*at != '\n') ++at;
  }
  return layout;
}

std::uint64_t extent(const VdsoLayout& layout) {
  if (layout.count == 0) return 0;
  const VdsoLayout::Part& last = layout.parts[layout.count - 1];
  return last.start + last.bytes - layout.parts[0].start;
}

// Calls visit(name, address) for each function that the vdso's code exports.
template <class Visit>
void for_each_function(const VdsoLayout::Part& code, Visit visit) {
  const auto at = [&]<class T>(std::uint64_t offset, const T*& pointer) {
    require_well_formed(offset <= code.bytes - sizeof(T));
    pointer = reinterpret_cast<const T*>(code.start + offset);
  };
  const Elf64_Ehdr* header = nullptr;
  at(0, header);
  for (std::size_t i = 0; i < header->e_shnum; ++i) {
    const Elf64_Shdr* symbols = nullptr;
    const Elf64_Shdr* names = nullptr;
    at(header->e_shoff + i * sizeof(Elf64_Shdr), symbols);
    if (symbols->sh_type != SHT_DYNSYM) continue;
    at(header->e_shoff + symbols->sh_link * sizeof(Elf64_Shdr), names);
    for (std::size_t offset = 0; offset < symbols->sh_size; offset += sizeof(Elf64_Sym)) {
      const Elf64_Sym* symbol = nullptr;
      const char* name = nullptr;
      const std::uint64_t* entry = nullptr;
      at(symbols->sh_offset + offset, symbol);
      if (ELF64_ST_TYPE(symbol->st_info) != STT_FUNC) continue;
      at(names->sh_offset + symbol->st_name, name);
      at(symbol->st_value, entry);
      visit(name, reinterpret_cast<std::uint64_t>(entry));
    }
  }
}

}  // namespace

void Vdso::park() {
  own_ = find_own_vdso();
  move_to(image::restorer_end - extent(own_));
}

void Vdso::move_to(std::uint64_t start) {
  const std::uint64_t shift = start - own_.parts[0].start;
  for (std::size_t i = 0; i < own_.count; ++i) {
    VdsoLayout::Part& part = own_.parts[i];
    must(system_call(SYS_mremap, part.start, part.bytes, part.bytes, MREMAP_MAYMOVE | MREMAP_FIXED,
                     part.start + shift),
         "the kernel will not move its vdso");
    part.start += shift;
  }
}

bool Vdso::is_like(const VdsoLayout& old, const char* old_code) const {
  if (own_.count != old.count || own_.code != old.code || extent(own_) != extent(old)) return false;
  for (std::size_t i = 0; i < own_.count; ++i) {
    if (own_.parts[i].bytes != old.parts[i].bytes) return false;
  }
  const auto* code = reinterpret_cast<const char*>(own_.parts[own_.code].start);
  for (std::size_t i = 0; i < own_.parts[own_.code].bytes; ++i) {
    if (code[i] != old_code[i]) return false;
  }
  return true;
}

// The old code becomes ordinary memory, with functions that jump to this kernel's. Its data pages
// are zero, which tells a function with no counterpart to make the system call.
void Vdso::stand_in_for(const VdsoLayout& old, const char* old_code) {
  const char* const cause = "cannot map its vdso";
  const int flags = MAP_PRIVATE | MAP_ANONYMOUS;
  const VdsoLayout::Part& code = old.parts[old.code];
  if (own_.count == 0 || old.code == 0) give_up("this kernel's vdso cannot stand in for its own");
  must(system_call(SYS_mmap, old.parts[0].start, extent(old), PROT_READ | PROT_WRITE,
                   flags | MAP_FIXED_NOREPLACE, -1),
       cause);
  std::memcpy(reinterpret_cast<void*>(code.start), old_code, code.bytes);
  move_to(must(system_call(SYS_mmap, 0, extent(own_), PROT_NONE, flags, -1), cause));

  // The kernel uses only the start of a data page.
  std::uint64_t relay = code.start;
  for_each_function(code, [&](const char* old_name, std::uint64_t entry) {
    for_each_function(own_.parts[own_.code], [&](const char* name, std::uint64_t target) {
      if (!loader::equal(name, old_name)) return;
      relay -= relay_bytes;
      require_well_formed(code.start - relay < image::page_bytes);
      redirect(entry, relay, target);
    });
  });
  must(system_call(SYS_mprotect, old.parts[0].start, extent(old), PROT_READ | PROT_EXEC), cause);
}

void Vdso::restore() {
  static char old_code[VdsoLayout::code_bytes_max];
  VdsoLayout old;
  read_image(&old, sizeof old);
  require_well_formed(old.count <= old.parts.size() && old.code < old.count);
  const std::uint64_t start = old.parts[0].start;
  const VdsoLayout::Part& code = old.parts[old.code];
  require_well_formed(
      code.bytes >= image::page_bytes && code.bytes <= sizeof old_code && code.start >= start &&
      code.start + code.bytes <= start + extent(old) &&
      (start >= image::restorer_end || start + extent(old) <= image::restorer_start));
  read_image(old_code, code.bytes);
  if (is_like(old, old_code)) {
    move_to(start);
  } else {
    stand_in_for(old, old_code);
  }
}

}  // namespace shoal::restorer
