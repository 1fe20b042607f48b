#include "base/error.hpp"

#include <array>
#include <cerrno>
#include <system_error>

#include "base/limits.hpp"

namespace shoal {

void throw_error(ErrorClass error_class, fmt::string_view pattern, fmt::format_args arguments) {
  throw Error(error_class, format_arguments(pattern, arguments));
}

void fail_with_errno(std::string_view action) {
  const int code = errno;
  std::array<char, limit_letters_max> room;
  fail(code == ENOMEM ? ErrorClass::no_mem : ErrorClass::other, "{}: {}{}", action,
       std::generic_category().message(code), limit_behind(code, room));
}

}  // namespace shoal
