#include "cli/restart.hpp"

#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "base/error.hpp"
#include "base/words.hpp"
#include "cli/shoal/commands.hpp"
#include "cli/shoal/failure.hpp"
#include "cli/shoal/output.hpp"
#include "runtime/checkpoint/layout.hpp"
#include "runtime/checkpoint/reader.hpp"

namespace shoal::cli {

// The flags are for the carried build to judge.
void restart_job(const Invocation& invocation) {
  std::vector<std::string> words = invocation.words;
  std::erase(words, "--json");
  std::erase(words, "--progress");
  if (std::ranges::count(words, "--help") + std::ranges::count(words, "-h") > 0) {
    return print(restart_help_text());
  }
  if (words.empty() || words[0].empty() || words[0].starts_with('-')) {
    throw Failure("usage", {"the checkpoint's folder comes first",
                            "usage: shoal restart DIR [mpiexec's host flags]"});
  }
  const std::filesystem::path folder = words[0];
  try {
    words[0] = absolute_folder(words[0]);
    const std::string program = runtime::carried_program(words[0]);
    words.insert(words.begin(), {program, std::string(restart_flag)});
    std::vector<char*> arguments(words.size() + 1);
    std::ranges::transform(words, arguments.begin(), [](std::string& word) { return word.data(); });
    ::execv(program.c_str(), arguments.data());
    fail_with_errno(text("cannot run the checkpoint's own build, '{}'", printable(program)));
  } catch (const Error& error) {
    std::error_code unseen;
    const bool is_wrong_folder =
        !std::filesystem::exists(folder / runtime::checkpoint::manifest_name, unseen) && !unseen;
    const char* const remedy =
        "; give the folder that `shoal checkpoint` or --checkpoint-dir wrote";
    throw Failure("refused", {text("{}{}", error.what(), is_wrong_folder ? remedy : "")});
  }
}

}  // namespace shoal::cli
