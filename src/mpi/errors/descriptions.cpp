#include "mpi/errors/descriptions.hpp"

namespace shoal::mpi {

std::string_view describe(ErrorClass error_class) {
  using enum ErrorClass;
  switch (error_class) {
    case success: return "No error";
    case buffer: return "Invalid buffer";
    case count: return "Invalid count";
    case type: return "Invalid datatype";
    case tag: return "Invalid tag";
    case comm: return "Invalid communicator";
    case rank: return "Invalid rank";
    case request: return "Invalid request";
    case root: return "Invalid root";
    case group: return "Invalid group";
    case op: return "Invalid reduction operator";
    case topology: return "Invalid topology";
    case dims: return "Invalid dimensions";
    case arg: return "Invalid argument";
    case unknown: return "Unknown error";
    case truncate: return "Message truncated";
    case other: return "Other error";
    case intern: return "Internal error";
    case pending: return "Request still pending";
    case in_status: return "The error code is in the status";
    case access: return "Permission denied";
    case amode: return "Invalid file access mode";
    case assert_: return "Invalid assertion";
    case bad_file: return "Invalid file name";
    case base: return "Invalid base address";
    case conversion: return "A data conversion function failed";
    case disp: return "Invalid displacement";
    case dup_datarep: return "Data representation already defined";
    case file_exists: return "File exists";
    case file_in_use: return "File in use";
    case file: return "Invalid file handle";
    case info_key: return "Invalid info key";
    case info_nokey: return "No such info key";
    case info_value: return "Invalid info value";
    case info: return "Invalid info object";
    case io: return "Input or output error";
    case keyval: return "Invalid attribute key";
    case locktype: return "Invalid lock type";
    case name: return "No such service name";
    case no_mem: return "Out of memory";
    case not_same: return "Processes disagree on a collective call or its arguments";
    case no_space: return "No space left";
    case no_such_file: return "No such file";
    case port: return "Invalid port name";
    case quota: return "Quota exceeded";
    case read_only: return "Read-only file or file system";
    case rma_attach: return "Memory cannot be attached to the window";
    case rma_conflict: return "Conflicting accesses to a window";
    case rma_range: return "Target memory lies outside the window";
    case rma_shared: return "Memory cannot be shared";
    case rma_sync: return "Wrong synchronization of one-sided calls";
    case service: return "Invalid service name";
    case size: return "Invalid size";
    case spawn: return "Processes could not be spawned";
    case unsupported_datarep: return "Unsupported data representation";
    case unsupported_operation: return "Unsupported operation";
    case win: return "Invalid window";
    case rma_flavor: return "Wrong flavor of window";
    case proc_aborted: return "A peer process has aborted";
    case value_too_large: return "Value too large for its argument";
    case session: return "Invalid session";
    case errhandler: return "Invalid error handler";
    case abi: return "ABI mismatch";
    case proc_failed: return "A peer process has failed";
    case proc_failed_pending:
      return "A possible sender has failed, and the receive is still pending";
    case revoked: return "The communicator is revoked";
  }
  return "Unknown error";
}

}  // namespace shoal::mpi
