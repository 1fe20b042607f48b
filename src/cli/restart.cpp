#include "cli/restart.hpp"

#include <array>
#include <filesystem>

#include "cli/command_line.hpp"
#include "runtime/checkpoint/image_file.hpp"
#include "runtime/checkpoint/reader.hpp"
#include "runtime/coordinator/console.hpp"
#include "runtime/rank_environment.hpp"

namespace shoal::cli {
namespace {

// clang-format off
constexpr auto restart_flags = std::to_array<std::string_view>({
    "-hosts", "--host", "-f", "-ppn", "--map-by", "--rank-by", "--bind-to", "--cpus-per-rank",
    "-npersocket", "-pernode", "-bynode", "--use-hwthread-cpus", "--nooversubscribe",
    "--oversubscribe", "--report-bindings", "--display-map", "--dry-run",
    "-launcher", "-launcher-exec", "-iface", "-l", "--tag-output", "--output-filename", "--stdin",
    "--name", "--timeout", "--checkpoint-every", "--checkpoint-on", "--checkpoint-dir",
    "--standby", "--on-failure", "--trace"});
// Job scripts carry these. They may repeat what the checkpoint says, or give a setting.
constexpr auto tolerated_flags = std::to_array<std::string_view>({
    "-n", "-genv", "-x", "-genvall", "--allow-run-as-root", "--prefix", "--mca", "--nolocal"});
// clang-format on

}  // namespace

Options read_restart(Words words) {
  runtime::fill_standard_descriptors();  // or the checkpoint's locks could take their place
  words.pop_front();
  Options options;
  options.job = runtime::read_checkpoint(std::filesystem::absolute(take(words)),
                                         runtime::installation_prefix());
  std::vector<std::string_view> allowed = restart_flag_names();
  allowed.insert(allowed.end(), tolerated_flags.begin(), tolerated_flags.end());
  options = parse_flags(std::move(words), std::move(options), allowed,
                        "a restart cannot change this; `shoal restart --help` lists its flags");
  if (const auto& saved = options.job.restart;
      saved && options.action == Options::Action::dry_run) {
    for (const runtime::SavedRank& rank : saved->ranks)
      runtime::verify_image(saved->folder, rank.image);
  }
  return options;
}

std::vector<std::string_view> restart_flag_names() {
  return {restart_flags.begin(), restart_flags.end()};
}

std::string restart_help_text() {
  return "Usage: shoal restart DIR [FLAGS]\n"
         "Runs on from the checkpoint in DIR, in the foreground; by default on this host.\n\n" +
         help_for(restart_flags);
}

}  // namespace shoal::cli
