// shoal-lines reads a control::Stack from standard input. For each place that it finds, it prints
// the frame's number, the function, the source file and the line, with tabs between them. A frame
// with inlined calls has several places, the innermost first.
//
// It is a program of its own because libdw is slow to load, and reads files that may be huge.
#include <cxxabi.h>
#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <iostream>
#include <map>
#include <memory>
#include <sstream>

#include "base/text.hpp"

namespace shoal::runtime {
namespace {

constexpr unsigned seconds_max = 30;

template <class T>
using Allocated = std::unique_ptr<T, decltype([](T* memory) { std::free(memory); })>;

struct SourceLine {
  const char* file = nullptr;
  int number = 0;
};

void print_place(std::size_t frame, const char* function, SourceLine line) {
  const bool is_mangled = function && std::string_view(function).starts_with("_Z");
  const Allocated<char> demangled(
      is_mangled ? abi::__cxa_demangle(function, nullptr, nullptr, nullptr) : nullptr);
  if (demangled) function = demangled.get();
  const std::string_view name = function ? function : "";
  const auto field = [](std::string_view words) {
    std::string shown = printable(words);
    std::erase(shown, '\t');
    return shown;
  };
  std::cout << text("{}\t{}\t{}\t{}\n", frame, field(name.substr(0, name.find('@'))),
                    field(line.file ? line.file : ""), line.number)
            << std::flush;
}

// Null if the file is missing, or is not the one that the rank has loaded.
Dwfl_Module* open_module(const std::string& path, const std::string& build_id) {
  static constexpr Dwfl_Callbacks callbacks{dwfl_build_id_find_elf, dwfl_standard_find_debuginfo,
                                            dwfl_offline_section_address, nullptr};
  Dwfl* const session = dwfl_begin(&callbacks);
  Dwfl_Module* const file = dwfl_report_elf(session, path.c_str(), path.c_str(), -1, 0, true);
  dwfl_report_end(session, nullptr, nullptr);
  const unsigned char* bytes = nullptr;
  GElf_Addr ignored = 0;
  const int size = file ? dwfl_module_build_id(file, &bytes, &ignored) : 0;
  std::string its_id = size > 0 ? "" : "-";
  for (int i = 0; i < size; ++i) its_id += text("{:02x}", bytes[i]);
  if (file && its_id == build_id) return file;
  dwfl_end(session);
  return nullptr;
}

// Clang writes no table of the units' addresses.
Dwarf_Die* find_unit(Dwfl_Module* file, Dwarf_Addr address, Dwarf_Addr& bias) {
  Dwarf_Die* unit = dwfl_module_addrdie(file, address, &bias);
  if (unit && dwarf_haspc(unit, address - bias) > 0) return unit;
  for (unit = nullptr; (unit = dwfl_module_nextcu(file, unit, &bias));) {
    if (dwarf_haspc(unit, address - bias) > 0) break;
  }
  return unit;
}

SourceLine call_site_of(Dwarf_Die* unit, Dwarf_Die& inlined) {
  Dwarf_Attribute attribute;
  Dwarf_Word file = 0, line = 0;
  Dwarf_Files* files = nullptr;
  if (dwarf_formudata(dwarf_attr(&inlined, DW_AT_call_file, &attribute), &file) != 0 ||
      dwarf_formudata(dwarf_attr(&inlined, DW_AT_call_line, &attribute), &line) != 0 ||
      dwarf_getsrcfiles(unit, &files, nullptr) != 0) {
    return {};
  }
  return {dwarf_filesrc(files, file, nullptr, nullptr), static_cast<int>(line)};
}

// Gives the line in the function that they are all inlined in.
SourceLine print_inlined_calls(std::size_t frame, Dwarf_Die* unit, Dwarf_Addr address) {
  SourceLine line;
  if (Dwarf_Line* const row = dwarf_getsrc_die(unit, address)) {
    line.file = dwarf_linesrc(row, nullptr, nullptr);
    dwarf_lineno(row, &line.number);
  }
  // The first list leads from an inlined call to its definition, and the second to its caller.
  Dwarf_Die* found = nullptr;
  if (dwarf_getscopes(unit, address, &found) <= 0) return line;
  const Allocated<Dwarf_Die> innermost(found);
  const int count = dwarf_getscopes_die(innermost.get(), &found);
  if (count <= 0) return line;
  const Allocated<Dwarf_Die> scopes(found);
  for (int i = 0; i < count && dwarf_tag(&found[i]) != DW_TAG_subprogram; ++i) {
    if (dwarf_tag(&found[i]) != DW_TAG_inlined_subroutine) continue;
    print_place(frame, dwarf_diename(&found[i]), line);
    line = call_site_of(unit, found[i]);
  }
  return line;
}

void print_frames() {
  std::map<std::pair<std::string, std::string>, Dwfl_Module*> modules;
  std::size_t frame = 0;
  for (std::string row; std::getline(std::cin, row); ++frame) {
    std::istringstream words(row);
    Dwarf_Addr address = 0;
    std::string build_id, path;
    words >> std::hex >> address >> build_id >> std::ws;
    if (!std::getline(words, path)) continue;
    const auto [entry, is_new] = modules.try_emplace({path, build_id});
    if (is_new) entry->second = open_module(path, build_id);
    if (!entry->second) continue;
    Dwarf_Addr bias = 0;
    Dwarf_Die* const unit = find_unit(entry->second, address, bias);
    const SourceLine line = unit ? print_inlined_calls(frame, unit, address - bias) : SourceLine{};
    print_place(frame, dwfl_module_addrname(entry->second, address), line);
  }
}

}  // namespace
}  // namespace shoal::runtime

int main() {
  ::alarm(shoal::runtime::seconds_max);
  shoal::runtime::print_frames();
  ::_exit(0);  // to free what libdw has read would take long
}
