#include "runtime/checkpoint/writer.hpp"
namespace shoal::runtime {
struct CheckpointWriter::Parts {};
CheckpointWriter::CheckpointWriter() = default;
CheckpointWriter::~CheckpointWriter() = default;
std::string CheckpointWriter::begin(const std::string&, bool) {
  fail(ErrorClass::other, "not built");
}
void CheckpointWriter::commit(const JobSpec&, const SavedJob&) {}
void CheckpointWriter::abandon() {}
}  // namespace shoal::runtime
