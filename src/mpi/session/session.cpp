#include "mpi/session/session.hpp"

#include <array>

namespace shoal::mpi {
namespace {

constexpr std::array<std::string_view, 2> process_sets{"mpi://WORLD", "mpi://SELF"};

Ref<Group> required_process_set(const Instance& instance, std::string_view name) {
  Ref<Group> group = find_process_set(instance, name);
  if (!group) fail(ErrorClass::arg, "there is no process set {}", in_quotes(name));
  return group;
}

}  // namespace

Session::Session(ErrorHandler& handler, ThreadLevel level)
    : Answerable(ErrorHandler::Target::session, nullptr),
      hints{{"thread_level", thread_level_names[static_cast<std::size_t>(level)]}} {
  set_error_handler(handler);
}

ThreadLevel thread_level_asked(const Info* hints) {
  const std::string* value = hints ? hints->find("thread_level") : nullptr;
  if (!value) return ThreadLevel::multiple;
  for (std::size_t level = 0; level < thread_level_names.size(); ++level) {
    if (lower_case(trimmed(*value)) == lower_case(thread_level_names[level])) {
      return static_cast<ThreadLevel>(level);
    }
  }
  fail(ErrorClass::arg, "thread_level is {}, and not a name such as MPI_THREAD_MULTIPLE",
       in_quotes(*value));
}

int process_set_count() { return process_sets.size(); }

std::string_view process_set_name(int number) {
  if (number < 0 || number >= process_set_count()) {
    fail(ErrorClass::arg, "there is no process set number {} among {}", number,
         process_set_count());
  }
  return process_sets[number];
}

Ref<Group> find_process_set(const Instance& instance, std::string_view name) {
  const std::string wanted = lower_case(name);
  const Group& world = instance.world->group();
  if (wanted == lower_case(process_sets[0])) return make_ref<Group>(world[0], world.size());
  if (wanted == lower_case(process_sets[1])) return make_ref<Group>(instance.engine.self(), 1);
  return nullptr;
}

Ref<Group> process_set(const Instance& instance, Session& session, std::string_view name) {
  Ref<Group> group = required_process_set(instance, name);
  group->session = &session;
  return group;
}

Ref<Info> process_set_info(const Instance& instance, std::string_view name) {
  Ref<Info> info = make_ref<Info>();
  info->set("mpi_size", std::to_string(required_process_set(instance, name)->size()));
  return info;
}

}  // namespace shoal::mpi
