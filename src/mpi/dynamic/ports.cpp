#include "mpi/dynamic/ports.hpp"

#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <cerrno>
#include <cstring>

#include "base/words.hpp"
#include "mpi/comm/exchange.hpp"
#include "mpi/dynamic/agency.hpp"
#include "mpi/dynamic/bridge.hpp"
#include "mpi/info/info.hpp"
#include "mpi/instance.hpp"

namespace shoal::mpi {

namespace {

namespace port = control::port;

constexpr std::size_t service_bytes_max = 1024;

// A name that comes from a file or from Fortran has white space around it.
std::string port_name(std::string_view given) {
  given = trimmed(given);
  if (given.size() > port_name_bytes_max) {
    fail(ErrorClass::port, "{} is too long for a port's name", in_quotes(given));
  }
  return std::string(given);
}

std::string service_name(std::string_view given) {
  if (given.empty() || given.size() > service_bytes_max) {
    fail(ErrorClass::arg, "a service's name must have 1 to {} bytes", service_bytes_max);
  }
  return std::string(given);
}

std::optional<std::uint32_t> timeout_s(const Info* info) try {
  const std::string* value = info ? info->find("timeout") : nullptr;
  if (!value) return std::nullopt;
  return parse_number(trimmed(*value), 0, UINT32_MAX);
} catch (const Error& error) {
  fail(ErrorClass::info_value, "the info key timeout, in seconds: {}", error.what());
}

control::Meeting meet(Instance& instance, control::PortRequest request) {
  control::Meeting meeting = instance.agency.require(std::move(request)).meeting.value();
  for (const control::JobCard& card : meeting.cards) instance.agency.meet(card);
  return meeting;
}

// A client that has died while it waited is no failure of the server's.
Ref<Communicator> await_client(Instance& instance, const PortArguments& arguments) {
  for (;;) {
    ContextLease lease(*instance.contexts);
    const control::Meeting meeting =
        meet(instance, port::Accept{port_name(arguments.port), lease.block(),
                                    timeout_s(arguments.info).value_or(0)});
    try {
      return await_call(instance, meeting.other, std::move(lease));
    } catch (const Error& error) {
      if (error.error_class() != ErrorClass::proc_failed) throw;
    }
  }
}

// MPI_Comm_join.

using PortNote = std::array<char, port_name_bytes_max + 1>;

// The socket is the program's, and may not block.
template <class Transfer>
void pass_whole(Instance& instance, int socket, PortNote& note, short event, Transfer transfer) {
  for (std::size_t done = 0; done < note.size();) {
    const ssize_t size =
        transfer(socket, &note[done], note.size() - done, MSG_DONTWAIT | MSG_NOSIGNAL);
    if (size == 0) fail(ErrorClass::other, "the other end has closed the socket");
    if (size < 0 && errno != EAGAIN && errno != EINTR) fail_with_errno("cannot use the socket");
    if (size > 0) {
      done += size;
    } else {
      instance.engine.outside([&] {
        pollfd source{socket, event, 0};
        ::poll(&source, 1, -1);
      });
    }
  }
}

Ref<Communicator> trade_ports_and_join(Instance& instance, int socket, const std::string& own) {
  PortNote note{};
  own.copy(note.data(), note.size());
  pass_whole(instance, socket, note, POLLOUT, ::send);
  pass_whole(instance, socket, note, POLLIN, ::recv);
  const std::string other(note.data(), ::strnlen(note.data(), note.size()));
  if (!other.starts_with(own.substr(0, own.find(':') + 1))) {
    fail(ErrorClass::other, "the other end of the socket has not called Shoal's MPI_Comm_join");
  }
  const RootsPort lower = [&] { return PortArguments{std::min(own, other)}; };
  return own < other ? accept(*instance.self, 0, lower) : connect(*instance.self, 0, lower);
}

// MPI_Comm_disconnect.

// No program has this tag.
constexpr int leave_tag = -3;

// It does not wait for a process that has finalized or failed.
void trade_tokens(const Communicator& comm, int to, int from) {
  const SideChannel channel{comm, Traffic::subgroup, leave_tag};
  engine::Engine& engine = comm.engine();
  engine::Transfer receiving;
  engine.receive(receiving, &comm.peer(from), channel.envelope_from(from),
                 datatype::plain_bytes(nullptr, 0));
  channel.send(to, {});
  engine.wait_until([&] { return receiving.done() || engine.is_gone(comm.peer(from)); });
  engine.cancel(receiving);
  engine.wait(receiving);
}

void wait_for_all(const Communicator& group) {
  const Count size = group.size();
  for (Count step = 1; step < size; step *= 2) {
    trade_tokens(group, static_cast<int>((group.rank() + step) % size),
                 static_cast<int>((group.rank() + size - step) % size));
  }
}

// Those of freed requests, and buffered sends.
void finish_transfers(const Communicator& comm) {
  for (int rank = 0; rank < comm.remote_size(); ++rank) {
    engine::Peer* const peer = comm.known_peer(rank);
    if (!peer) continue;
    comm.engine().wait_until([&] {
      return !comm.engine().is_busy_with(*peer, comm.send_context(rank, Traffic::point_to_point),
                                         comm.receive_context(Traffic::point_to_point));
    });
  }
}

}  // namespace

void check_root(const Communicator& comm, int root, const char* call) {
  comm.require_intra(call);
  if (root < 0 || root >= comm.size()) {
    fail(ErrorClass::root, "the root {} is not among the {} ranks", root, comm.size());
  }
}

std::string open_port(Instance& instance) { return instance.agency.require(port::Open{}).words; }

void close_port(Instance& instance, std::string_view port) {
  instance.agency.require(port::Close{port_name(port)});
}

Ref<Communicator> accept(Communicator& comm, int root, const RootsPort& arguments) {
  check_root(comm, root, "MPI_Comm_accept");
  return join_over_bridge(comm, root, [&] { return await_client(comm.instance(), arguments()); });
}

Ref<Communicator> connect(Communicator& comm, int root, const RootsPort& arguments) {
  check_root(comm, root, "MPI_Comm_connect");
  return join_over_bridge(comm, root, [&] {
    const auto [name, info] = arguments();
    const control::Meeting meeting =
        meet(comm.instance(), port::Connect{port_name(name), timeout_s(info)});
    return call_on(comm.instance(), meeting.other, meeting.context);
  });
}

// Each side opens a port, and the one whose name comes first accepts.
Ref<Communicator> join_by_socket(Instance& instance, int socket) {
  const std::string own = open_port(instance);
  Ref<Communicator> joined;
  try {
    joined = trade_ports_and_join(instance, socket, own);
  } catch (const Error&) {
    close_port(instance, own);
    throw;
  }
  close_port(instance, own);
  return joined;
}

std::vector<ProcessId> take_leave(Communicator& comm) {
  const Ref<Communicator> alive(&comm);
  finish_transfers(comm);
  const Communicator& own_side = comm.is_inter() ? comm.local_side() : comm;
  wait_for_all(own_side);
  if (comm.is_inter()) {
    if (comm.rank() == 0) trade_tokens(comm, 0, 0);
    wait_for_all(own_side);
  }
  return group_difference(*group_union(comm.group(), comm.remote_group()),
                          comm.instance().world->group())
      ->members();
}

void part_from(Instance& instance, std::span<const ProcessId> others) {
  for (const ProcessId other : others) instance.engine.part_from(other);
  instance.engine.forget_idle_peers();
}

void publish_name(Instance& instance, std::string_view service, std::string_view port) {
  instance.agency.require(port::Publish{service_name(service), port_name(port)});
}

void unpublish_name(Instance& instance, std::string_view service, std::string_view port) {
  instance.agency.require(port::Unpublish{service_name(service), port_name(port)});
}

std::string look_up_name(Instance& instance, std::string_view service) {
  return instance.agency.require(port::Find{service_name(service)}).words;
}

}  // namespace shoal::mpi
