#include "control/trace.hpp"

#include "control/archive.hpp"

namespace shoal::control {

void fields(Archive& archive, Trace& message) {
  archive(message.names, message.records);
  Archive::require(message.records.size() % sizeof(TraceRecord) == 0);
}

void fields(Archive& archive, TraceOf& message) { archive(message.index, message.trace); }

}  // namespace shoal::control
