#include "binding/errors.hpp"

#include "binding/failure.hpp"
#include "binding/meanings.hpp"
#include "mpi/errors/descriptions.hpp"
#include "mpi/io/file.hpp"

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

template <class T>
void call_handler(const Errhandler& handler, Object* target, int& code) {
  std::optional<LentHandle<T>> lent;
  Handle<T> handle = target ? lent.emplace(static_cast<T&>(*target)).get() : Kind<T>::null();
  const engine::Left left(library.gate);
  static_cast<const ProgramsHandler&>(handler).call(&handle, &code);
}

template <class T>
Ref<ProgramsHandler> new_handler(AnyFunction function, ExtraState state) {
  using Target = Errhandler::Target;
  constexpr Target kind = std::is_same_v<T, Comm>   ? Target::communicator
                          : std::is_same_v<T, Win>  ? Target::window
                          : std::is_same_v<T, File> ? Target::file
                                                    : Target::session;
  if (!function) fail_null_pointer("function");
  return make_ref<ProgramsHandler>(kind, call_handler<T>, function, state);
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

template <class T>
Ref<Errhandler> make_error_handler(void (*function)(Handle<T>*, int*, ...)) {
  const Ref<ProgramsHandler> handler = new_handler<T>(reinterpret_cast<AnyFunction>(function), {});
  handler->call = [=](void* handle, int* code) { function(static_cast<Handle<T>*>(handle), code); };
  return handler;
}

template <class T>
Ref<Errhandler> make_error_handler(void (*function)(Handle<T>, int, void*), ExtraState state) {
  const Ref<ProgramsHandler> handler =
      new_handler<T>(reinterpret_cast<AnyFunction>(function), state);
  handler->call = [=](void* handle, const int* code) {
    function(*static_cast<Handle<T>*>(handle), *code, state.state);
  };
  return handler;
}

#define SHOAL_HANDLER_MAKERS(T)                                                   \
  template Ref<Errhandler> make_error_handler<T>(MPI_##T##_errhandler_function*); \
  template Ref<Errhandler> make_error_handler<T>(void (*)(MPI_##T, int, void*), ExtraState)
SHOAL_HANDLER_MAKERS(Comm);
SHOAL_HANDLER_MAKERS(File);
SHOAL_HANDLER_MAKERS(Session);
SHOAL_HANDLER_MAKERS(Win);
#undef SHOAL_HANDLER_MAKERS

void refuse_streams() { fail(ErrorClass::unsupported_operation, "Shoal has no GPU streams"); }

MPI_Errhandler predefined_handle(Errhandler::Action action) {
  return abi::from_int<MPI_Errhandler>(to_constant(error_handlers, action));
}

}  // namespace shoal::binding
