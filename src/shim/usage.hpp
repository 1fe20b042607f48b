// Makes getrusage() and times() count what the process used on earlier hosts too.
#pragma once

namespace shoal::shim {

void note_process_usage();
void note_thread_usage();
// In the new process.
void carry_process_usage();
void carry_thread_usage();
// In a child.
void forget_usage();

}  // namespace shoal::shim
