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

// MPI_Abi_get_info.
Ref<Info> abi_info();
// MPI_Info_create_env.
Ref<Info> environment_info(int argc, char** argv);
// For a call that is told the room for a string, and tells the room that it needs, both in `bytes`.
void write_sized(std::string_view string, int& bytes, char* place);
// MPI_Info_get_string.
bool get_info_string(const Info& info, std::string_view key, int& bytes, char* value);

}  // namespace shoal::binding
