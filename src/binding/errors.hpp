// The program's view of error codes and handlers.
#pragma once

#include <string>
#include <string_view>

#include "binding/handles.hpp"

namespace shoal::binding {

// These three are called without the gate, and take it only for a code that the program added.
bool is_error_code(int code);
int class_of_code(int code);
std::string describe_code(int code);

int add_error_code(int error_class);
void add_error_string(int code, std::string_view description);

Ref<Errhandler> make_error_handler(MPI_Comm_errhandler_function* function);

}  // namespace shoal::binding
