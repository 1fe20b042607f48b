#include "mpi/dynamic/spawn.hpp"

#include <unistd.h>

#include <charconv>
#include <filesystem>
#include <numeric>

#include "base/words.hpp"
#include "mpi/comm/exchange.hpp"
#include "mpi/dynamic/agency.hpp"
#include "mpi/dynamic/bridge.hpp"
#include "mpi/dynamic/lineage.hpp"
#include "mpi/dynamic/ports.hpp"
#include "mpi/info/info.hpp"
#include "mpi/instance.hpp"

namespace shoal::mpi {

namespace {

using Counts = std::vector<std::uint32_t>;

constexpr Count spawned_ranks_max = 1 << 20;
constexpr std::size_t words_bytes_max = 16 << 20;  // well over what the kernel passes to a program

// The value of the first of these keys that has one; or empty.
std::string value_of(const Info* info, std::initializer_list<std::string_view> keys) {
  for (const std::string_view key : keys) {
    if (const std::string* value = info ? info->find(key) : nullptr) return *value;
  }
  return {};
}

// It keeps the symbolic links in $PWD: the path behind them is often not there on other hosts.
std::string own_folder() {
  const std::unique_ptr<char, decltype(&std::free)> folder(::get_current_dir_name(), std::free);
  if (!folder) fail_with_errno("cannot tell the working directory");
  return folder.get();
}

control::SpawnedProgram program_of(const SpawnCommand& command, const std::string& here) {
  if (trimmed(command.words.at(0)).empty()) fail(ErrorClass::arg, "the command is empty");
  if (command.maxprocs < 0) fail(ErrorClass::arg, "maxprocs is {}", command.maxprocs);
  const auto absolute = [&](std::string_view path) -> std::string {
    return path.empty() ? std::filesystem::path() : std::filesystem::path(here) / path;
  };
  const Info* const info = command.info;
  control::SpawnedProgram program{command.words, static_cast<std::uint32_t>(command.maxprocs)};
  program.working_directory = absolute(value_of(info, {"wdir"}));
  program.hosts = trimmed(value_of(info, {"host", "hosts", "add-host"}));
  program.host_file = absolute(value_of(info, {"hostfile", "add-hostfile"}));
  for (const std::string& folder : shoal::split(value_of(info, {"path"}), ":")) {
    program.folders.push_back(absolute(folder));
  }
  for (const std::string& line : shoal::split(value_of(info, {"env"}), "\r\n")) {
    const std::size_t equals = line.find('=');
    if (equals == 0 || equals == std::string::npos) {
      fail(ErrorClass::info_value, "{} in the info key env is not NAME=VALUE", in_quotes(line));
    }
    program.environment[line.substr(0, equals)] = line.substr(equals + 1);
  }
  return program;
}

control::request::Spawn request_for(const std::vector<SpawnCommand>& commands) {
  control::request::Spawn request{{}, own_folder()};
  Count ranks = 0;
  std::size_t bytes = 0;
  for (const SpawnCommand& command : commands) {
    auto& program = request.programs.emplace_back(program_of(command, request.parents_folder));
    ranks += program.ranks;
    for (const std::string& word : command.words) bytes += word.size() + 8;
    if (ranks > spawned_ranks_max) {
      fail(ErrorClass::arg, "a spawn starts at most {} processes", spawned_ranks_max);
    }
    if (bytes > words_bytes_max) {
      fail(ErrorClass::arg, "the arguments have more than {} bytes", words_bytes_max);
    }
    if (const std::string soft = value_of(command.info, {"soft"}); !soft.empty()) {
      program.soft = soft_counts(soft, command.maxprocs);
    }
  }
  if (ranks == 0) fail(ErrorClass::arg, "no process is asked for");
  return request;
}

Counts counts_from(Communicator& comm, int root, const std::function<Counts()>& work) {
  return records_from<std::uint32_t>(from_leader(comm, root, [&] {
    const Counts counts = work();
    return records_from<std::byte>(std::as_bytes(std::span(counts)));
  }));
}

// "a", "a:b" or "a:b:c".
std::array<Count, 3> read_triplet(const std::string& words) {
  const std::vector<std::string> parts = shoal::split(words, ":");
  std::array<int, 3> numbers{0, 0, 1};
  bool well_formed = !parts.empty() && parts.size() <= numbers.size();
  for (std::size_t i = 0; well_formed && i < parts.size(); ++i) {
    const std::string_view part = trimmed(parts[i]);
    const auto [end, error] = std::from_chars(part.begin(), part.end(), numbers[i]);
    well_formed = error == std::errc{} && end == part.end();
  }
  if (!well_formed || numbers[2] == 0) {
    fail(ErrorClass::info_value, "{} in the info key soft is not a, a:b or a:b:c",
         in_quotes(words));
  }
  return {numbers[0], numbers[parts.size() > 1 ? 1 : 0], numbers[2]};
}

}  // namespace

Counts soft_counts(std::string_view triplets, int most) {
  std::vector<bool> allowed(most + 1);
  for (const std::string& words : shoal::split(triplets, ",")) {
    const auto [first, last, stride] = read_triplet(words);
    if ((last - first) * stride < 0) continue;
    const Count end = std::min<Count>(std::max(first, last), most);
    for (Count count = std::max<Count>(std::min(first, last), 1); count <= end; ++count) {
      if ((count - first) % stride == 0) allowed[count] = true;
    }
  }
  Counts counts;
  for (int count = 1; count <= most; ++count) {
    if (allowed[count]) counts.push_back(count);
  }
  if (counts.empty()) {
    fail(ErrorClass::spawn, "the info key soft, {}, allows no number from 1 to maxprocs, {}",
         in_quotes(triplets), most);
  }
  return counts;
}

Ref<Communicator> spawn(Communicator& comm, int root,
                        const std::function<std::vector<SpawnCommand>()>& commands,
                        std::vector<bool>& started) {
  check_root(comm, root, "MPI_Comm_spawn");
  // Or the root would start children that nobody can meet.
  comm.require_unrevoked();
  const Ref<Communicator> alive(&comm);
  Instance& instance = comm.instance();

  control::request::Spawn request;
  const Counts asked = counts_from(comm, root, [&] {
    request = request_for(commands());
    Counts counts;
    for (const control::SpawnedProgram& program : request.programs) counts.push_back(program.ranks);
    return counts;
  });
  started.assign(std::accumulate(asked.begin(), asked.end(), std::size_t{0}), false);

  ProcessId first_child = instance.engine.self();
  const Counts given = counts_from(comm, root, [&] {
    control::Outcome outcome = instance.agency.ask(std::move(request));
    if (!outcome.done()) outcome.error = ErrorClass::spawn;
    outcome = std::move(outcome).or_throw();
    first_child.index = outcome.ranks.at(0);
    return outcome.counts;
  });
  Ref<Communicator> children =
      join_over_bridge(comm, root, [&] { return call_on(instance, first_child, birth_context); });

  auto next = started.begin();
  for (std::size_t program = 0; program < asked.size(); next += asked[program++]) {
    std::fill_n(next, given.at(program), true);
  }
  return children;
}

void meet_parents(Instance& instance, ProcessId root) {
  ContextLease lease(*instance.contexts, birth_context);
  Ref<Communicator>& parent = instance.lineage->parent;
  parent = join_over_bridge(*instance.world, 0,
                            [&] { return await_call(instance, root, std::move(lease)); });
  parent->name = "MPI_COMM_PARENT";
}

}  // namespace shoal::mpi
