// mpicc, mpicxx and mpifort: this file is built once for each SHOAL_LANGUAGE.
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <filesystem>

#include "base/error.hpp"
#include "base/words.hpp"
#include "cli/compiler_wrapper.hpp"

int main(int argc, char** argv) try {
  using namespace shoal;
  const cli::Wrapper wrapper{
      .language = cli::Language::SHOAL_LANGUAGE,
      .prefix = std::filesystem::read_symlink("/proc/self/exe").parent_path().parent_path(),
      .sanitizers = SHOAL_SANITIZERS,
      .lookup = std::getenv,
  };
  cli::WrapperAction action = cli::wrap_compiler(wrapper, {argv + 1, argv + argc});
  if (action.answer) return std::puts(action.answer->c_str()) < 0 ? EXIT_FAILURE : EXIT_SUCCESS;

  std::vector<char*> words(action.command.size() + 1);
  for (std::size_t index = 0; index < action.command.size(); ++index) {
    words[index] = action.command[index].data();
  }
  const std::string attempt = text("cannot run the compiler {}", in_quotes(action.command.front()));
  ::execvp(words.front(), words.data());
  fail_with_errno(attempt);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s: %s\n", program_invocation_short_name, error.what());
  return EXIT_FAILURE;
}
