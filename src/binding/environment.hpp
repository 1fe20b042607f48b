// The small calls: time, memory, names and info objects.
#pragma once

#include <cstdlib>
#include <cstring>
#include <string>
#include <string_view>

#include "binding/handles.hpp"

namespace shoal::binding {

double clock_seconds();
double clock_resolution_seconds();
std::string processor_name();

// For std::free().
void* allocate_memory(Count bytes, const Info* hints);

// A key and its null. Only Open MPI's limit counts the null, and is below the core's.
inline constexpr std::size_t info_key_bytes =
    MPI_MAX_INFO_KEY < Info::key_length_max ? MPI_MAX_INFO_KEY : Info::key_length_max + 1;
// MPI_Info_set.
void set_info(Info& info, std::string_view key, std::string_view value);
// Drops the hints whose keys a program of this ABI has no room for.
Ref<Info> without_long_keys(Ref<Info> hints);

// MPI_Abi_get_info.
Ref<Info> abi_info();
// MPI_Info_create_env.
Ref<Info> environment_info(int argc, char** argv);
// For a call that is told the room for a string, and tells the room that it needs, both in `bytes`.
void write_sized(std::string_view string, int& bytes, char* place);
// MPI_Info_get_string.
bool get_info_string(const Info& info, std::string_view key, int& bytes, char* value);

}  // namespace shoal::binding
