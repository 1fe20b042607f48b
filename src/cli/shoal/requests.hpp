// What each command that changes a job asks of it, and what it then says.
#pragma once

#include <string>

#include "cli/shoal/invocation.hpp"
#include "cli/shoal/session.hpp"

namespace shoal::cli {

Json request_for(const Invocation& invocation);
// What was asked, and what came of it.
Json report_of(const Invocation& invocation, const Session& session, const Json& result);
std::string report_text(const Invocation& invocation, const Session& session, const Json& report);
// Of a report's ranks that have joined, left or moved: such as "; ranks 2-3 moved".
std::string turnover_text(const Json& report);

}  // namespace shoal::cli
