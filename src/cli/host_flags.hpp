// The hosts that flags name: lists, host files and rank files.
#pragma once

#include <string>

#include "cli/options.hpp"

namespace shoal::cli {

// "a,b:4"
void read_host_list(runtime::HostList& hosts, const std::string& list);

// Into `hosts`, which is one of the lists of `options`. It may be Grid Engine's PE_HOSTFILE.
void read_host_file(Options& options, runtime::HostList& hosts, const std::string& path);

// Open MPI's: lines of "rank 0=HOST slot=CORES", where "+n2" stands for the job's third host.
void read_rank_file(Options& options, const std::string& path);

// Whether a rank file or --map-by seq gives each rank its host.
bool lists_each_rank(const Options& options);

// Places the ranks as those say.
runtime::Placement place_as_listed(const Options& options);

}  // namespace shoal::cli
