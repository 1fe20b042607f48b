// Ports, service names, and the calls that connect and disconnect groups of processes.
//
// Where arguments count only in the root, they come as a function that only the root calls. Its
// Error is thrown in every member, so that none is left waiting.
#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <string_view>

#include "base/object.hpp"
#include "mpi/comm/communicator.hpp"

namespace shoal::mpi {

// No port's name is longer, and every ABI has room for it.
inline constexpr std::size_t port_name_bytes_max = 255;

std::string open_port(Instance& instance);
void close_port(Instance& instance, std::string_view port);

struct PortArguments {
  std::string_view port;
  const Info* info = nullptr;
};
using RootsPort = std::function<PortArguments()>;

Ref<Communicator> accept(Communicator& comm, int root, const RootsPort& arguments);
Ref<Communicator> connect(Communicator& comm, int root, const RootsPort& arguments);
// MPI_Comm_join.
Ref<Communicator> join_by_socket(Instance& instance, int socket);

// MPI_Comm_disconnect's work before the communicator is freed. It gives the other members, for
// part_from() once the communicator is gone.
std::vector<ProcessId> take_leave(Communicator& comm);
void part_from(Instance& instance, std::span<const ProcessId> others);

void publish_name(Instance& instance, std::string_view service, std::string_view port);
void unpublish_name(Instance& instance, std::string_view service, std::string_view port);
std::string look_up_name(Instance& instance, std::string_view service);

// Throws unless `comm` is an intracommunicator that has this rank.
void check_root(const Communicator& comm, int root, const char* call);

}  // namespace shoal::mpi
