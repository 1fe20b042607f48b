// mpicc, mpicxx and mpifort: this file is built once for each SHOAL_LANGUAGE.
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <filesystem>

#include "base/error.hpp"
#include "base/words.hpp"
#include "cli/compiler_wrapper.hpp"

namespace {

// Build scripts pass CC=mpicc on to MPICH_CC, and the wrapper would run itself for ever.
void refuse_to_circle(const std::string& compiler) {
  constexpr const char* variable = "SHOAL_WRAPPED_COMPILER";
  const std::string mark = shoal::text("{} {}", ::getpid(), compiler);
  if (const char* const last = std::getenv(variable); last && last == mark) {
    shoal::fail(
        shoal::ErrorClass::arg,
        "the compiler {} is this wrapper itself; set SHOAL_CC, MPICH_CC or OMPI_CC (or _CXX, _FC) "
        "to a plain compiler such as gcc, or unset it",
        shoal::in_quotes(compiler));
  }
  ::setenv(variable, mark.c_str(), 1);
}

}  // namespace

int main(int argc, char** argv) try {
  using namespace shoal;
  const cli::Wrapper wrapper{
      .language = cli::Language::SHOAL_LANGUAGE,
      .prefix = std::filesystem::read_symlink("/proc/self/exe").parent_path().parent_path(),
      .sanitizers = SHOAL_SANITIZERS,
      .lookup = std::getenv,
      .name = program_invocation_short_name,
  };
  cli::WrapperAction action = cli::wrap_compiler(wrapper, {argv + 1, argv + argc});
  if (action.answer) return std::puts(action.answer->c_str()) < 0 ? EXIT_FAILURE : EXIT_SUCCESS;

  std::vector<char*> words(action.command.size() + 1);
  for (std::size_t index = 0; index < action.command.size(); ++index) {
    words[index] = action.command[index].data();
  }
  if (wrapper.name.starts_with("mpiif") && action.command.front() == "gfortran") {
    warn(text("{} runs gfortran, for Shoal has no modules for Intel's Fortran", wrapper.name));
  }
  refuse_to_circle(action.command.front());
  ::execvp(words.front(), words.data());
  const char* const cause = std::strerror(errno);
  constexpr std::array settings{"SHOAL_CC", "SHOAL_CXX", "SHOAL_FC"};
  fail(ErrorClass::other, "cannot run the compiler {}: {}; install it, or name another in {}",
       in_quotes(action.command.front()), cause,
       settings.at(static_cast<std::size_t>(wrapper.language)));
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s: %s\n", program_invocation_short_name, error.what());
  return EXIT_FAILURE;
}
