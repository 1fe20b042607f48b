#include "cli/program_check.hpp"

#include <elf.h>
#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <filesystem>

#include "base/fd.hpp"
#include "base/text.hpp"
#include "base/words.hpp"
#include "runtime/daemon/rank_starter.hpp"

namespace shoal::cli {
namespace {

// As much as the kernel reads to choose an interpreter.
std::string opening_of(const std::filesystem::path& path) {
  std::array<char, 256> bytes{};
  const Fd file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  const ssize_t size = file ? ::read(file.get(), bytes.data(), bytes.size()) : 0;
  return {bytes.data(), static_cast<std::size_t>(std::max<ssize_t>(size, 0))};
}

// After a flag, as in "#!/usr/bin/perl -w", the carriage return may do no harm.
bool interpreter_ends_in_return(const std::string& opening) {
  const std::string line = opening.substr(0, opening.find('\n'));
  if (!line.starts_with("#!") || !line.ends_with('\r')) return false;
  const std::vector<std::string> words = split(line.substr(2), " \t");
  return words.size() == 1 || (words.size() == 2 && words[0].ends_with("/env"));
}

}  // namespace

void check_program(const runtime::Application& application) {
  static const std::map<std::string, const char*> wrappers{
      {".c", "mpicc"},   {".cc", "mpicxx"},   {".cpp", "mpicxx"}, {".cxx", "mpicxx"},
      {".f", "mpifort"}, {".f90", "mpifort"}, {".o", "mpicc"}};
  const std::string& name = application.command.front();
  const std::filesystem::path path = std::filesystem::path(application.working_directory) / name;
  if (std::error_code error; !std::filesystem::is_regular_file(path, error)) return;
  const std::string opening = opening_of(path);
  const auto refuse = [&](int status, std::string_view cause) {
    throw runtime::CannotRun(status, text("cannot run '{}': {}", printable(name), cause));
  };
  // A bare name may stand for another file, on PATH.
  if (name.find('/') != std::string::npos && interpreter_ends_in_return(opening)) {
    refuse(127, "its lines end in CR LF, as on Windows; convert it with dos2unix");
  }
  const auto wrapper = wrappers.find(lower_case(path.extension().native()));
  if (wrapper == wrappers.end() || opening.empty() || opening.starts_with("#!")) return;
  // Some people do name their programs "x.o".
  constexpr std::size_t type_offset = 16;
  const bool is_elf = opening.starts_with(ELFMAG) && opening.size() > type_offset;
  if (is_elf && opening[type_offset] != ET_REL) return;
  refuse(126, text("it is {}; make a program of it with `{} {} -o NAME`, and run that",
                   is_elf ? "an object file" : "source code", wrapper->second, printable(name)));
}

}  // namespace shoal::cli
