#include "rank/imaging.hpp"

namespace shoal::rank {

Imaging::Imaging(const Settings& settings, transport::HostNetwork& network,
                 Participant& participant, std::shared_ptr<const Bell> bell)
    : settings_(settings),
      network_(network),
      participant_(participant),
      errands_("shoal-image", std::move(bell)) {}

void Imaging::keep_descriptors(control::OperationId operation, std::vector<Fd> descriptors) {
  if (!descriptors.empty()) descriptors_[operation] = std::move(descriptors);
}

image::SaveOptions Imaging::options_for(const control::step::Offer& offer) const {
  image::SaveOptions options{.checkpoint = offer.checkpoint,
                             .cpu_baseline = settings_.cpu_baseline,
                             .fabric = network_.fabric_use()};
  for (std::size_t i = 0; i < offer.streams.size(); ++i) {
    options.streams.at(i) = {offer.streams.at(i).device, offer.streams.at(i).inode};
  }
  return options;
}

void Imaging::start(std::function<image::Failures()> work) {
  const auto failures = std::make_shared<image::Failures>();
  errands_.add(
      [failures, work = std::move(work)] {
        try {
          *failures = work();
        } catch (const std::exception& error) {
          *failures = {text("cannot be saved: {}", error.what())};
        }
      },
      [this, failures] { participant_.image_done(std::move(*failures)); });
}

void Imaging::refuse(const char* reason) {
  start([reason] { return image::Failures{reason}; });
}

void Imaging::start_survey(const control::step::Offer& offer) {
  start([options = options_for(offer)] { return image::find_obstacles(options); });
}

void Imaging::start_offer(control::OperationId operation, const control::step::Offer& offer) {
  std::vector<Fd>& given = descriptors_[operation];
  // The kernel drops those for which there is no number.
  if (given.size() != 2) return refuse("is out of descriptors");
  saver_ =
      std::make_shared<image::Saver>(std::move(given[0]), std::move(given[1]), options_for(offer));
  start([saver = saver_] { return saver->offer(); });
}

void Imaging::start_copy() {
  network_.set_being_copied(true);
  start([saver = saver_, live = settings_.live_copy] {
    return live ? saver->copy_while_running() : image::Failures{};
  });
}

Fd Imaging::stop_and_copy() {
  image::Saver::Result result = saver_->stop_and_copy();
  if (!result.new_tether) participant_.image_done(std::move(result.failures));
  return std::move(result.new_tether);
}

// Undoing the tracking of a large process takes a while.
void Imaging::drop(control::OperationId operation) {
  descriptors_.erase(operation);
  if (!saver_) return;
  errands_.add([saver = std::move(saver_)] {},
               [this] {
                 if (!saver_) network_.set_being_copied(false);
               });
}

}  // namespace shoal::rank
