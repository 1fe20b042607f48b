#include "control/transit_messages.hpp"

#include "control/archive.hpp"

namespace shoal::control {

static void fields(Archive& archive, Doorway& doorway) { archive(doorway.addresses, doorway.port); }
void fields(Archive& archive, UnreadInput& input) { archive(input.bytes, input.ended); }
static void fields(Archive& archive, ImageRecord& image) {
  archive(image.file, image.bytes, image.checksum);
}
void fields(Archive& archive, Newcomer& newcomer) {
  archive(newcomer.application, newcomer.reads_input);
}

namespace transit {

static void fields(Archive& archive, Expect& order) { archive(order.newcomer, order.dry_run); }
static void fields(Archive& archive, Depart& order) { archive(order.doorway, order.dry_run); }
static void fields(Archive& archive, Save& order) {
  archive(order.folder, order.dry_run, order.ticket);
}
static void fields(Archive& archive, Restore& order) {
  archive(order.newcomer, order.folder, order.image);
}
static void fields(Archive& archive, Go& order) { archive(order.input, order.several_hosts); }
static void fields(Archive& archive, Release& order) { archive(order.source); }

static void fields(Archive& archive, Expecting& report) { archive(report.doorway); }
static void fields(Archive& archive, Progress& report) { archive(report.bytes); }
static void fields(Archive& archive, Saved& report) { archive(report.image, report.input); }
static void fields(Archive& archive, Departed& report) {
  archive(report.input, report.bytes, report.crowded);
}
static void fields(Archive& archive, Settled& report) { archive(report.pid, report.crowded); }
static void fields(Archive& archive, Failed& report) { archive(report.cause); }

}  // namespace transit

void fields(Archive& archive, TransitOrder& order) {
  archive(order.operation, order.index, order.what);
}

void fields(Archive& archive, TransitReport& report) {
  archive(report.operation, report.index, report.what);
}

}  // namespace shoal::control
