#include "binding/errors.hpp"

#include "binding/failure.hpp"
#include "binding/meanings.hpp"
#include "mpi/errors/descriptions.hpp"

namespace shoal::binding {
namespace {

// The tool interface's return codes are classes too.
bool is_tool_error(int code) {
  return code >= std::min(MPI_T_ERR_MEMORY, MPI_T_ERR_CANNOT_INIT) &&
         code <= std::max(MPI_T_ERR_PVAR_NO_ATOMIC, MPI_T_ERR_NOT_ACCESSIBLE);
}

bool is_predefined_class(int code) {
  return find_meaning(error_classes, code) || is_tool_error(code) || code == MPI_ERR_LASTCODE;
}

template <class Question>
auto ask_user_errors(Question question) {
  refuse_in_callback();
  const engine::Entered entered(library.gate);
  prepare_library();
  return question(*library.user_errors);
}

}  // namespace

bool is_error_code(int code) {
  return is_predefined_class(code) ||
         ask_user_errors([&](const mpi::UserErrors& errors) { return errors.contains(code); });
}

int class_of_code(int code) {
  if (is_predefined_class(code)) return code;
  return ask_user_errors([&](const mpi::UserErrors& errors) { return errors.class_of(code); });
}

std::string describe_code(int code) {
  if (const ErrorClass* error_class = find_meaning(error_classes, code)) {
    const std::string cause = last_cause(code);
    const std::string_view description = mpi::describe(*error_class);
    return cause.empty() ? std::string(description) : text("{}, last in {}", description, cause);
  }
  if (code == MPI_ERR_LASTCODE) return "the last predefined error code";
  if (is_tool_error(code)) return "an error in the tool interface";
  return ask_user_errors(
      [&](const mpi::UserErrors& errors) { return std::string(errors.string_of(code)); });
}

int add_error_code(int error_class) {
  if (error_class <= MPI_ERR_LASTCODE && !is_predefined_class(error_class)) {
    fail(ErrorClass::arg, "{} is not an error class", error_class);
  }
  return library.user_errors->add_code(error_class);
}

void add_error_string(int code, std::string_view description) {
  if (description.size() > MPI_MAX_ERROR_STRING) {
    fail(ErrorClass::arg, "the string has {} characters, and MPI_MAX_ERROR_STRING is {}",
         description.size(), MPI_MAX_ERROR_STRING);
  }
  library.user_errors->add_string(code, description);
}

Ref<Errhandler> make_error_handler(MPI_Comm_errhandler_function* function) {
  if (!function) fail_null_pointer("function");
  const auto call = [function](Object& target, int code) {
    const LentHandle lent(static_cast<Comm&>(target));
    MPI_Comm comm = lent.get();
    const engine::Left left(library.gate);
    function(&comm, &code);
  };
  return make_ref<Errhandler>(Errhandler::Target::communicator, call);
}

MPI_Errhandler predefined_handle(Errhandler::Action action) {
  return abi::from_int<MPI_Errhandler>(to_constant(error_handlers, action));
}

}  // namespace shoal::binding
