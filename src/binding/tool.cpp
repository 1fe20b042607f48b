#include "binding/tool.hpp"

#include <map>
#include <mutex>

#include "base/settings.hpp"
#include "binding/arguments.hpp"
#include "control/operations.hpp"

namespace shoal::binding::tool {
namespace {

struct Counter {
  Description description;
  std::uint64_t (*read)(const control::Standing&);
  int its_class = MPI_T_PVAR_CLASS_LEVEL;
};

template <auto field>
std::uint64_t field_of(const control::Standing& standing) {
  return standing.*field;
}

using control::Standing;
constexpr std::array<Counter, 7> counters{{
    {{"channels", "Peers to which this rank has a channel."}, field_of<&Standing::channels>},
    {{"posted_receives", "Receives that wait for a message."},
     field_of<&Standing::posted_receives>},
    {{"unmatched_messages", "Messages that wait for a receive."},
     field_of<&Standing::unmatched_messages>},
    {{"unmatched_bytes", "Memory that the payloads of those messages take."},
     field_of<&Standing::unmatched_bytes>},
    {{"pending_sends", "Sends that wait for credit, for room or for their receive."},
     field_of<&Standing::pending_sends>},
    {{"pool_buffers", "Buffers in the receive pool."},
     field_of<&Standing::pool_buffers>,
     MPI_T_PVAR_CLASS_SIZE},
    {{"pool_buffers_free", "Those of them that are free."}, field_of<&Standing::pool_buffers_free>},
}};

// By the sort of their members.
constexpr std::array<Description, 2> categories{{
    {"settings", "The SHOAL_ variables of the environment."},
    {"engine", "The queues of point-to-point messaging, which all communication uses."},
}};

struct Refusal {
  int code;
};

// A handle is a number that is never given twice.
struct ToolState {
  std::mutex lock;
  int users = 0;
  std::uintptr_t last_handle = 255;
  std::map<MPI_T_cvar_handle, int> settings;
  std::map<MPI_T_pvar_session, std::map<MPI_T_pvar_handle, int>> sessions;
};

ToolState& state() {
  static auto* const only = new ToolState;
  return *only;
}

ToolState& in_use() {
  if (state().users == 0) refuse(MPI_T_ERR_NOT_INITIALIZED);
  return state();
}

template <class Key, class Value>
Key add_handle(std::map<Key, Value>& handles, Value value) {
  return handles.emplace(reinterpret_cast<Key>(++state().last_handle), value).first->first;
}

template <class Key, class Value>
Value& behind(std::map<Key, Value>& handles, Key handle, int code = MPI_T_ERR_INVALID_HANDLE) {
  const auto found = handles.find(handle);
  if (found == handles.end()) refuse(code);
  return found->second;
}

auto& counters_in(MPI_T_pvar_session session) {
  return behind(in_use().sessions, session, MPI_T_ERR_INVALID_SESSION);
}

}  // namespace

int code_after(const std::function<void()>& body) try {
  const std::lock_guard locked(state().lock);
  body();
  return MPI_SUCCESS;
} catch (const Refusal& refusal) {
  return refusal.code;
} catch (const std::bad_alloc&) {
  return MPI_T_ERR_MEMORY;
} catch (const std::exception&) {
  return MPI_T_ERR_INVALID;
}

void refuse(int code) { throw Refusal{code}; }

void require_use() { in_use(); }

void refuse_unknown(int code) {
  require_use();
  refuse(code);
}

// Reading a counter takes the gate, which is set up for one level when the process joins its job.
int initialize(int required) {
  mpi::ThreadLevel level = to_meaning(thread_levels, required, "required");
  if (phase() == Phase::running && instance().startup.thread_level != mpi::ThreadLevel::multiple) {
    level = std::min(level, mpi::ThreadLevel::serialized);
  }
  if (level == mpi::ThreadLevel::multiple) library.has_threaded_tool = true;
  ++state().users;
  return to_constant(thread_levels, level);
}

void finalize() {
  if (--in_use().users > 0) return;
  state().settings.clear();
  state().sessions.clear();
}

void tell(char* place, int* room, std::string_view string) {
  if (!room) return;
  const bool is_asked = place && *room > 0;
  *room =
      1 + (is_asked ? StringOutput(place).write(string, *room) : static_cast<int>(string.size()));
}

int count_of(Sort sort) {
  require_use();
  return static_cast<int>(sort == Sort::control       ? setting_table().size()
                          : sort == Sort::performance ? counters.size()
                                                      : categories.size());
}

Description describe(Sort sort, int index) {
  if (index >= count_of(sort) || index < 0) refuse(MPI_T_ERR_INVALID_INDEX);
  if (sort == Sort::control) return {setting_table()[index].name, setting_table()[index].help};
  return sort == Sort::performance ? counters[index].description : categories[index];
}

int index_of(Sort sort, std::string_view name) {
  for (int index = 0; index < count_of(sort); ++index) {
    if (describe(sort, index).name == name) return index;
  }
  refuse(MPI_T_ERR_INVALID_NAME);
}

int members_of(int category, Sort sort) {
  describe(Sort::category, category);
  return category == static_cast<int>(sort) ? count_of(sort) : 0;
}

void list_members(int category, Sort sort, int room, int* indices) {
  const int members =
      std::min(members_of(category, sort), non_negative(room, ErrorClass::arg, "len"));
  int next = 0;
  for (int& index : to_span(indices, members, "indices")) index = next++;
}

MPI_T_cvar_handle open_setting(int index) {
  describe(Sort::control, index);
  return add_handle(state().settings, index);
}

void close_setting(MPI_T_cvar_handle& handle) {
  behind(in_use().settings, handle);
  state().settings.erase(std::exchange(handle, MPI_T_CVAR_HANDLE_NULL));
}

void read_setting(MPI_T_cvar_handle handle, char* value) {
  const SettingInfo& setting = setting_table()[behind(in_use().settings, handle)];
  const GivenSetting given =
      given_setting(setting, [](const char* name) { return std::getenv(name); });
  StringOutput(&pointee(value, "buf")).write(given.value, setting_bytes);
}

// Many are read by mpiexec, long before a rank could change them.
void write_setting(MPI_T_cvar_handle handle) {
  behind(in_use().settings, handle);
  refuse(MPI_T_ERR_CVAR_SET_NEVER);
}

int class_of_counter(int index) {
  describe(Sort::performance, index);
  return counters[index].its_class;
}

MPI_T_pvar_session open_session() { return add_handle(in_use().sessions, {}); }

void close_session(MPI_T_pvar_session& session) {
  counters_in(session);
  state().sessions.erase(std::exchange(session, MPI_T_PVAR_SESSION_NULL));
}

MPI_T_pvar_handle open_counter(MPI_T_pvar_session session, int index) {
  auto& handles = counters_in(session);
  describe(Sort::performance, index);
  return add_handle(handles, index);
}

void close_counter(MPI_T_pvar_session session, MPI_T_pvar_handle& handle) {
  behind(counters_in(session), handle);
  counters_in(session).erase(std::exchange(handle, MPI_T_PVAR_HANDLE_NULL));
}

void read_counter(MPI_T_pvar_session session, MPI_T_pvar_handle handle, void* value) {
  const Counter& counter = counters[behind(counters_in(session), handle)];
  auto& place = pointee(static_cast<unsigned long long*>(value), "buf");
  if (in_callback()) refuse(MPI_T_ERR_NOT_ACCESSIBLE);
  const engine::Entered entered(library.gate);
  place = phase() == Phase::running ? counter.read(instance().engine.standing()) : 0;
}

void refuse_change(MPI_T_pvar_session session, MPI_T_pvar_handle handle, bool all_may_be_meant,
                   int code) {
  auto& handles = counters_in(session);
  if (all_may_be_meant && handle == MPI_T_PVAR_ALL_HANDLES) return;
  behind(handles, handle);
  refuse(code);
}

}  // namespace shoal::binding::tool
