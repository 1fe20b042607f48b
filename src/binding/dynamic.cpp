#include "binding/dynamic.hpp"

#include "mpi/dynamic/spawn.hpp"
#include "mpi/info/info.hpp"

namespace shoal::binding {

namespace {

std::vector<mpi::SpawnCommand> commands_of(const SpawnArguments& arguments) {
  const int count = non_negative(arguments.count, ErrorClass::arg, "count");
  const auto names = to_span(arguments.commands, count, "array_of_commands");
  const auto maxprocs = to_span(arguments.maxprocs, count, "array_of_maxprocs");
  const auto infos = to_span(arguments.infos, count, "array_of_info");
  std::vector<mpi::SpawnCommand> commands(count);
  for (int i = 0; i < count; ++i) {
    mpi::SpawnCommand& command = commands[i];
    command.words.emplace_back(to_string(names[i], ErrorClass::arg, "command"));
    for (char** word = arguments.argvs ? arguments.argvs[i] : nullptr; word && *word; ++word) {
      command.words.emplace_back(*word);
    }
    command.maxprocs = maxprocs[i];
    command.info = to_optional<Info>(infos[i], "info");
  }
  return commands;
}

}  // namespace

Ref<Comm> spawn(const SpawnArguments& arguments, int root, Comm& comm, int* error_codes) {
  std::vector<bool> started;
  const auto tell_codes = [&] {
    if (error_codes == MPI_ERRCODES_IGNORE) return;
    for (const bool runs : started) *error_codes++ = runs ? MPI_SUCCESS : MPI_ERR_SPAWN;
  };
  try {
    Ref<Comm> children = mpi::spawn(
        comm, root, [&] { return commands_of(arguments); }, started);
    tell_codes();
    return children;
  } catch (const Error&) {
    tell_codes();
    throw;
  }
}

MPI_Comm only_handle(const Comm* comm) {
  if (!comm) return MPI_COMM_NULL;
  const bool has_one = comm->handle_count > 0;
  const MPI_Comm handle = give_handle(*comm);
  if (has_one) table<Comm>.drop(*comm);
  return handle;
}

}  // namespace shoal::binding
