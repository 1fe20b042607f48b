// The commands of `shoal`. Each prints its result, or throws.
#pragma once

#include "cli/shoal/invocation.hpp"

namespace shoal::cli {

void list_jobs(const Invocation& invocation);
void show_status(const Invocation& invocation);
void show_events(const Invocation& invocation);
void show_why(const Invocation& invocation);
void show_top(const Invocation& invocation);
void show_info(const Invocation& invocation);
void show_diagnoses(const Invocation& invocation);
// The commands and the flags of mpiexec, as JSON. The manual's reference is made from it.
void show_tables(const Invocation& invocation);
// Unless it only prints its help, this process becomes the checkpoint's own mpiexec.
void restart_job(const Invocation& invocation);
// It lasts until the hosts are given back.
void lend_hosts(const Invocation& invocation);
// Those that change a running job.
void run_operation(const Invocation& invocation);

}  // namespace shoal::cli
