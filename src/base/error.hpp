// Failures that a user can act on. They are thrown, and caught in the binding layer or in main().
// Would-block is never an error, and a transfer that fails says so in its status.
#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>

#include "base/text.hpp"

namespace shoal {

// MPI's error classes, each named as its MPI_ERR_ constant is. The ABIs number them differently.
// clang-format off
enum class ErrorClass : std::uint8_t {
  success, buffer, count, type, tag, comm, rank, request, root, group, op, topology, dims, arg,
  unknown, truncate, other, intern, pending, in_status, access, amode, assert_, bad_file, base,
  conversion, disp, dup_datarep, file_exists, file_in_use, file, info_key, info_nokey, info_value,
  info, io, keyval, locktype, name, no_mem, not_same, no_space, no_such_file, port, quota,
  read_only, rma_attach, rma_conflict, rma_range, rma_shared, rma_sync, service, size, spawn,
  unsupported_datarep, unsupported_operation, win, rma_flavor, proc_aborted, value_too_large,
  session, errhandler, abi, proc_failed, proc_failed_pending, revoked,
};
// clang-format on

class Error : public std::runtime_error {
 public:
  Error(ErrorClass error_class, const std::string& cause)
      : std::runtime_error(cause), class_(error_class) {}
  ErrorClass error_class() const { return class_; }

 private:
  ErrorClass class_;
};

[[noreturn, gnu::cold]] void throw_error(ErrorClass error_class, fmt::string_view pattern,
                                         fmt::format_args arguments);

template <class... Args>
[[noreturn, gnu::cold, gnu::noinline]] void fail(ErrorClass error_class,
                                                 fmt::format_string<const Args&...> pattern,
                                                 Args... arguments) {
  throw_error(error_class, pattern, fmt::make_format_args(arguments...));
}

// Throws "ACTION: <what errno says>".
[[noreturn, gnu::cold]] void fail_with_errno(std::string_view action);

}  // namespace shoal
