// The tool interface, MPI_T. The control variables are the settings, and the performance variables
// are the engine's queues. All are read-only, and bound to no object. There are no events.
//
// It has a lock of its own, for it works before MPI_Init and after MPI_Finalize. A failure is only
// a code: no error handler hears of it.
#pragma once

#include <functional>
#include <string_view>

#include "binding/abi.hpp"

namespace shoal::binding::tool {

// Runs a call's body under the lock. An Error means a bad argument.
int code_after(const std::function<void()>& body);
[[noreturn]] void refuse(int code);
// Refuses before MPI_T_init_thread.
void require_use();
// For an index, a name or a handle of something that Shoal has none of.
void refuse_unknown(int code);

int initialize(int required);
void finalize();

// An output that the program may leave out.
template <class T>
void tell(T* place, std::type_identity_t<T> value) {
  if (place) *place = value;
}
void tell(char* place, int* room, std::string_view string);

struct Description {
  std::string_view name;
  std::string_view help;
};

enum class Sort { control, performance, category };
int count_of(Sort sort);
Description describe(Sort sort, int index);
int index_of(Sort sort, std::string_view name);

// Of one sort, in a category.
int members_of(int category, Sort sort);
void list_members(int category, Sort sort, int room, int* indices);

MPI_T_cvar_handle open_setting(int index);
void close_setting(MPI_T_cvar_handle& handle);
// The room for a setting's value.
inline constexpr int setting_bytes = 4096;
void read_setting(MPI_T_cvar_handle handle, char* value);
void write_setting(MPI_T_cvar_handle handle);

int class_of_counter(int index);
MPI_T_pvar_session open_session();
void close_session(MPI_T_pvar_session& session);
MPI_T_pvar_handle open_counter(MPI_T_pvar_session session, int index);
void close_counter(MPI_T_pvar_session session, MPI_T_pvar_handle& handle);
void read_counter(MPI_T_pvar_session session, MPI_T_pvar_handle handle, void* value);
// For what no counter allows. Where `all_may_be_meant`, asking it of all counters does nothing.
void refuse_change(MPI_T_pvar_session session, MPI_T_pvar_handle handle, bool all_may_be_meant,
                   int code);

}  // namespace shoal::binding::tool
