#include "cli/host_flags.hpp"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <map>
#include <utility>

#include "base/error.hpp"
#include "base/words.hpp"
#include "cli/flag_values.hpp"
#include "runtime/text_file.hpp"

namespace shoal::cli {
namespace {

using runtime::HostList;
using runtime::HostSpec;

// Grid Engine writes "HOST SLOTS QUEUE@HOST BINDING".
std::string without_queue(std::string_view line) {
  line = line.substr(0, line.find('#'));
  if (line.find('@') == std::string_view::npos) return std::string(line);
  const std::vector<std::string> words = split(line, " \t");
  const bool has_queue =
      words.size() >= 3 && is_digits(words[1]) && words[2].find('@') != std::string::npos;
  return has_queue ? words[0] + ' ' + words[1] : std::string(line);
}

std::vector<std::string> hosts_of_ranks(const Options& options) {
  if (!options.rank_file_hosts.empty()) return options.rank_file_hosts;
  if (options.host_file_lines.empty()) {
    fail(ErrorClass::arg, "--map-by seq needs a host file, with a line for each rank; add -f FILE");
  }
  return options.host_file_lines;
}

// Each program's ranks, of the `listed` ones. The first without a count gets what the others leave.
std::vector<std::uint64_t> share_ranks(const Options& options, std::uint64_t listed) {
  std::vector<std::uint64_t> counts;
  std::uint64_t needed = 0;
  for (const ProgramOptions& program : options.programs) {
    needed += std::max<std::uint64_t>(counts.emplace_back(program.demand.ranks), 1);
  }
  if (needed > listed) {
    fail(ErrorClass::arg, "the job has {} ranks, but the {} places only {}; add lines, or lower -n",
         needed, options.rank_file_hosts.empty() ? "host file" : "rank file", listed);
  }
  for (std::uint64_t& count : counts) {
    if (count == 0) count = 1 + listed - std::exchange(needed, listed);
  }
  return counts;
}

}  // namespace

void read_host_list(HostList& hosts, const std::string& list) {
  if (list.find('/') != std::string::npos) {
    fail(ErrorClass::arg, "{} is not a host name; a host file is given with -f", in_quotes(list));
  }
  hosts.add_list(list);
}

void read_host_file(Options& options, HostList& hosts, const std::string& path) {
  if (::access(path.c_str(), F_OK) != 0 && errno == ENOENT) {
    fail(ErrorClass::arg,
         "cannot read '{}': No such file or directory; {} takes a file with a host on each line, "
         "and -hosts a list such as a,b",
         printable(path), options.flag);
  }
  HostList listed;
  std::optional<HostId> last;
  runtime::for_each_line(path, [&](std::string_view line) {
    HostList one;
    one.add_line(without_queue(line));
    if (one.empty()) return;
    const HostSpec& host = one.hosts().front();
    const std::optional<HostId> known = listed.find(host.name);
    if (known && known != last && options.flag.ends_with("machinefile")) {
      options.scattered_host = host.name;
    }
    last = listed.add(host);
    if (!host.spare && options.host_file_lines.size() < runtime::ranks_max) {
      options.host_file_lines.push_back(host.name);
    }
  });
  if (listed.empty()) fail(ErrorClass::arg, "{} names no host", printable(path));
  for (const HostSpec& host : listed.hosts()) hosts.add(host);
}

void read_rank_file(Options& options, const std::string& path) {
  std::map<std::uint64_t, std::string> hosts;
  bool names_cores = false;
  runtime::for_each_line(path, [&](std::string_view line) {
    const std::vector<std::string> words = split(line.substr(0, line.find('#')), " \t=");
    if (words.empty()) return;
    const bool has_slot = words.size() > 4 && lower_case(words[3]).starts_with("slot");
    if (lower_case(words[0]) != "rank" || (words.size() != 3 && !has_slot)) {
      fail(ErrorClass::arg, "{} is not of the form 'rank 0=HOST slot=CORES'", in_quotes(line));
    }
    if (!words[2].starts_with("+n")) runtime::check_host_name(words[2]);
    if (!hosts.emplace(parse_number(words[1], 0, runtime::ranks_max - 1), words[2]).second) {
      fail(ErrorClass::arg, "rank {} has a line already", words[1]);
    }
    names_cores |= has_slot;
  });
  options.rank_file_hosts.clear();
  for (const auto& [rank, host] : hosts) {
    if (rank != options.rank_file_hosts.size()) break;
    options.rank_file_hosts.push_back(host);
  }
  if (hosts.empty() || options.rank_file_hosts.size() < hosts.size()) {
    fail(ErrorClass::arg, "{} has no line for rank {}", printable(path),
         options.rank_file_hosts.size());
  }
  if (names_cores) pass_over_cpu_list(options, "slot= in " + printable(path));
}

bool lists_each_rank(const Options& options) {
  return options.follows_host_file || !options.rank_file_hosts.empty();
}

runtime::Placement place_as_listed(const Options& options) {
  const std::vector<std::string> names = hosts_of_ranks(options);
  HostList hosts = options.hosts;
  for (const ProgramOptions& program : options.programs) {
    for (const HostSpec& host : program.demand.hosts.hosts()) {
      if (!hosts.find(host.name)) hosts.add(host);
    }
  }
  const std::size_t given = hosts.hosts().size();
  const auto host_named = [&](const std::string& name) {
    if (!name.starts_with("+n")) {
      const std::optional<HostId> id = hosts.find(name);
      return id && static_cast<std::size_t>(*id) < given ? *id : hosts.add({name});
    }
    try {
      return static_cast<HostId>(parse_number(name.substr(2), 0, given - 1));
    } catch (const Error&) {
      fail(ErrorClass::arg, "the rank file names {}, but the job's hosts are +n0 to +n{}",
           in_quotes(name), given - 1);
    }
  };
  runtime::Placement placement;
  const std::vector<std::uint64_t> counts = share_ranks(options, names.size());
  for (std::uint32_t program = 0; program < counts.size(); ++program) {
    for (std::uint64_t count = 0; count < counts[program]; ++count) {
      placement.ranks.push_back({program, host_named(names[placement.ranks.size()])});
    }
  }
  placement.hosts = hosts.hosts();
  placement.slots = names.size();
  return placement;
}

}  // namespace shoal::cli
