// Sessions and their process sets. All sessions of a process share its one Instance.
#pragma once

#include <optional>

#include "mpi/comm/communicator.hpp"
#include "mpi/errors/answerable.hpp"
#include "mpi/info/hints.hpp"

namespace shoal::mpi {

class Session final : public Answerable {
 public:
  Session(ErrorHandler& handler, ThreadLevel level);

  Hints hints;
  Ref<Object> attached_buffer;  // of MPI_Session_attach_buffer
};

// What the hint `thread_level` asks for, or else the highest level.
ThreadLevel thread_level_asked(const Info* hints);

int process_set_count();
std::string_view process_set_name(int number);
// Null if there is no such set.
Ref<Group> find_process_set(const Instance& instance, std::string_view name);
// These two throw instead.
Ref<Group> process_set(const Instance& instance, Session& session, std::string_view name);
Ref<Info> process_set_info(const Instance& instance, std::string_view name);

}  // namespace shoal::mpi
