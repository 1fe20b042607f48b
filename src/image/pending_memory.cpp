#include "image/saver.hpp"
namespace shoal::image {
struct Saver::Parts {};
Failures find_obstacles(const SaveOptions&) { return {"not built"}; }
Saver::Saver(Fd, Fd, const SaveOptions&) {}
Saver::~Saver() = default;
Failures Saver::offer() { return {"not built"}; }
Failures Saver::copy_while_running() { return {}; }
Saver::Result Saver::stop_and_copy() { return {}; }
}  // namespace shoal::image
