// The values of other MPIs' flags and variables, in Shoal's terms. Each throws an Error for a value
// that it does not know, and leaves a warning for one that Shoal cannot honour.
#pragma once

#include <string_view>

#include "cli/options.hpp"

namespace shoal::cli {

// Intel MPI.
void read_pin(Options& options, std::string_view words);
void read_pin_domain(Options& options, std::string_view words);
void read_pin_order(Options& options, std::string_view words);
void read_processor_list(Options& options, std::string_view words);
// "domain=omp;order=scatter", or what MPICH2's flag of that name took.
void read_binding(Options& options, std::string_view words);

// The launcher of Cray MPICH.
void read_cpu_bind(Options& options, std::string_view words);
void read_depth(Options& options, std::string_view words);

// Open MPI 5.
void read_display(Options& options, std::string_view words);
void read_output(Options& options, std::string_view words);

// "on", "yes", "1" and their like.
bool parse_switch(std::string_view words);

}  // namespace shoal::cli
