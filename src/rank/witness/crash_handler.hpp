// Tells the daemon where the process was when a signal such as SIGSEGV killed it.
//
// It takes only those signals that the program has left at their default, and the process still
// dies of the signal, with its core dump. A handler that the program sets later replaces it.
#pragma once

namespace shoal::rank {

// One at a time.
class CrashHandler {
 public:
  // The socket keeps its number for as long as this object lives.
  explicit CrashHandler(int daemon_socket);
  CrashHandler(const CrashHandler&) = delete;
  ~CrashHandler();
};

}  // namespace shoal::rank
