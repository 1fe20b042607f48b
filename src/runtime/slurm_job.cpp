#include "runtime/slurm_job.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>
#include <filesystem>

#include "base/error.hpp"
#include "base/words.hpp"
#include "runtime/io/capture.hpp"
#include "runtime/rank_environment.hpp"

namespace shoal::runtime {
namespace {

// The fields of one job, as `format` names them, with spaces between.
std::vector<std::string> ask_squeue(const std::string& id, const std::string& format) {
  Environment environment = own_environment();
  std::erase_if(environment, [](const auto& entry) { return entry.first.starts_with("SQUEUE_"); });
  // An array's own id is also that of its last task, and stands for all of them. So does that of a
  // heterogeneous job for its parts.
  const std::string lines =
      output_of({"squeue", "--noheader", "--jobs=" + id, "--format=%A " + format}, environment);
  for (const std::string& line : split(lines, "\n")) {
    const std::vector<std::string> fields = split(line, " ");
    if (fields.size() == split(format, " ").size() + 1 && fields.front() == id) {
      return {fields.begin() + 1, fields.end()};
    }
  }
  fail(ErrorClass::other, "Slurm runs no job {}", in_quotes(id));
}

}  // namespace

std::vector<std::string> expand_node_list(const std::string& list, const Environment& environment) {
  if (list.find('[') == std::string::npos) return split(list, ", \n");
  std::vector<std::string> names =
      split(output_of({"scontrol", "--", "show", "hostnames", list}, environment), "\n");
  if (names.empty()) fail(ErrorClass::arg, "scontrol cannot expand {}", in_quotes(list));
  return names;
}

SlurmNodes nodes_of_slurm_job(const std::string& id) {
  const std::vector<std::string> fields = ask_squeue(id, "%B %N");
  return {fields[0], expand_node_list(fields[1], own_environment())};
}

void shrink_slurm_job(const std::string& id, const std::vector<std::string>& nodes_kept) {
  std::string list;
  for (const std::string& node : nodes_kept) list += (list.empty() ? "" : ",") + node;
  // scontrol leaves two scripts in its working folder.
  struct Scratch {
    ~Scratch() {
      std::error_code ignored;
      std::filesystem::remove_all(path, ignored);
    }
    std::string path = std::filesystem::temp_directory_path() / "shoal-XXXXXX";
  } scratch;
  if (!::mkdtemp(scratch.path.data())) fail_with_errno("cannot make " + printable(scratch.path));
  // After one change, Slurm refuses the next until slurmdbd has recorded it, within some seconds.
  for (int seconds_left = 15;; --seconds_left, ::sleep(1)) {
    try {
      output_of({"scontrol", "update", "JobId=" + id, "NodeList=" + list}, own_environment(),
                scratch.path);
      return;
    } catch (const Error& error) {
      if (seconds_left == 0 || !std::strstr(error.what(), "DB index is being set")) throw;
    }
  }
}

std::optional<std::chrono::seconds> time_left_of_slurm_job(const std::string& id) {
  const std::string left = ask_squeue(id, "%L").front();
  // That is what it says of a job that is over its limit.
  return left == "INVALID" ? std::chrono::seconds(0) : parse_slurm_time(left);
}

std::optional<std::chrono::seconds> parse_slurm_time(std::string_view words) {
  constexpr std::array<std::uint64_t, 4> units_s{1, 60, 3600, 86400};
  const std::vector<std::string> parts = split(words, "-:");
  if (parts.size() < 2 || parts.size() > units_s.size() || !std::ranges::all_of(parts, is_digits)) {
    return std::nullopt;
  }
  std::uint64_t seconds = 0;
  for (std::size_t place = 0; place < parts.size(); ++place) {
    seconds += parse_number(parts[parts.size() - 1 - place], 0, UINT32_MAX) * units_s[place];
  }
  return std::chrono::seconds(seconds);
}

}  // namespace shoal::runtime
