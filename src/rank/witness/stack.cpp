#include "rank/witness/stack.hpp"

#include <dlfcn.h>
#include <link.h>
#include <unistd.h>
#include <unwind.h>

#include <charconv>
#include <cstring>

#include "base/raw_call.hpp"

namespace shoal::rank {
namespace {

bool find_file(std::uintptr_t place, dl_find_object& file) {
  return ::_dl_find_object(reinterpret_cast<void*>(place), &file) == 0;
}

std::span<const unsigned char> build_id_of(const dl_find_object& file) {
  const auto* const header = static_cast<const ElfW(Ehdr)*>(file.dlfo_map_start);
  if (std::memcmp(header->e_ident, ELFMAG, SELFMAG) != 0) return {};
  const auto* const segments = reinterpret_cast<const ElfW(Phdr)*>(
      static_cast<const char*>(file.dlfo_map_start) + header->e_phoff);
  for (const ElfW(Phdr) & segment : std::span(segments, header->e_phnum)) {
    if (segment.p_type != PT_NOTE) continue;
    const std::uintptr_t padding = segment.p_align == 8 ? 7 : 3;
    std::uintptr_t next = file.dlfo_link_map->l_addr + segment.p_vaddr;
    for (const std::uintptr_t end = next + segment.p_memsz; next + sizeof(ElfW(Nhdr)) <= end;) {
      const auto* const note = reinterpret_cast<const ElfW(Nhdr)*>(next);
      const std::uintptr_t body = (next + sizeof *note + note->n_namesz + padding) & ~padding;
      if (note->n_type == NT_GNU_BUILD_ID && note->n_namesz == sizeof ELF_NOTE_GNU &&
          std::memcmp(note + 1, ELF_NOTE_GNU, sizeof ELF_NOTE_GNU) == 0) {
        return {reinterpret_cast<const unsigned char*>(body), note->n_descsz};
      }
      next = (body + note->n_descsz + padding) & ~padding;
    }
  }
  return {};
}

}  // namespace

void Backtrace::take() {
  const auto add = [](_Unwind_Context* context, void* argument) {
    auto& self = *static_cast<Backtrace*>(argument);
    int interrupted = 0;
    const std::uintptr_t next = _Unwind_GetIPInfo(context, &interrupted);
    if (next == 0 || self.count == self.room.size()) return _URC_END_OF_STACK;
    self.room[self.count++] = {interrupted ? next : next - 1, _Unwind_GetRegionStart(context),
                               _Unwind_GetCFA(context), interrupted != 0};
    return _URC_NO_REASON;
  };
  _Unwind_Backtrace(add, this);
}

bool is_loaded(std::uintptr_t place) {
  dl_find_object file;
  return find_file(place, file);
}

bool is_in_this_library(std::uintptr_t place) {
  dl_find_object file, own;
  return find_file(place, file) && find_file(reinterpret_cast<std::uintptr_t>(&is_loaded), own) &&
         file.dlfo_link_map == own.dlfo_link_map;
}

void StackWriter::add(char letter) {
  if (used_ == room_.size()) return;
  room_[used_++] = letter;
  if (letter == '\n') whole_ = used_;
}

void StackWriter::add_number(std::uint64_t number, char after) {
  std::array<char, 16> digits;
  const char* const end = std::to_chars(digits.begin(), digits.end(), number, 16).ptr;
  for (const char* digit = digits.data(); digit != end; ++digit) add(*digit);
  add(after);
}

void StackWriter::add_path(const char* name) {
  std::array<char, 1024> start{};
  if (*name == '\0') {
    // The shim's, which knows the program after a move.
    [[maybe_unused]] const ssize_t size =
        ::readlink("/proc/self/exe", start.data(), start.size() - 1);
  } else if (*name != '/' && std::strchr(name, '/')) {
    const long size = machine::raw_call(SYS_getcwd, start.data(), start.size() - 1);
    if (size > 0) start[size - 1] = '/';
  }
  for (const std::string_view part : {std::string_view(start.data()), std::string_view(name)}) {
    for (const char letter : part) add(letter == '\n' ? '?' : letter);
  }
}

void StackWriter::add_frame(std::uintptr_t place) {
  dl_find_object file;
  const bool found = find_file(place, file);
  add_number(found ? place - file.dlfo_link_map->l_addr : place, ' ');
  const auto build_id = found ? build_id_of(file) : std::span<const unsigned char>();
  for (const unsigned char byte : build_id) {
    for (const int digit : {byte >> 4, byte & 15}) add("0123456789abcdef"[digit]);
  }
  if (build_id.empty()) add('-');
  add(' ');
  if (found) add_path(file.dlfo_link_map->l_name);
  add('\n');
}

}  // namespace shoal::rank
