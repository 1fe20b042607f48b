// The program's view of error codes and handlers.
#pragma once

#include <string>
#include <string_view>

#include "binding/programs_callbacks.hpp"

namespace shoal::binding {

// These three are called without the gate, and take it only for a code that the program added.
bool is_error_code(int code);
int class_of_code(int code);
std::string describe_code(int code);

int add_error_code(int error_class);
void add_error_string(int code, std::string_view description);

// T is Comm, Win, File or Session.
template <class T>
Ref<Errhandler> make_error_handler(void (*function)(Handle<T>*, int*, ...));
template <class T>
Ref<Errhandler> make_error_handler(void (*function)(Handle<T>, int, void*), ExtraState state);

[[noreturn]] void refuse_streams();

}  // namespace shoal::binding
