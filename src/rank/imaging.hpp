// The work on a rank's own image, for the Participant. What may take long runs as an errand.
#pragma once

#include <map>

#include "base/settings.hpp"
#include "image/saver.hpp"
#include "rank/errands.hpp"
#include "rank/participant.hpp"
#include "transport/host_network.hpp"

namespace shoal::rank {

class Imaging {
 public:
  Imaging(const Settings& settings, transport::HostNetwork& network, Participant& participant,
          std::shared_ptr<const Bell> bell);

  // Those that came with the operation's Offer.
  void keep_descriptors(control::OperationId operation, std::vector<Fd> descriptors);

  // As in Participant::Effects.
  void start_survey(const control::step::Offer& offer);
  void start_offer(control::OperationId operation, const control::step::Offer& offer);
  void start_copy();
  // In place of any of those.
  void refuse(const char* reason);
  void drop(control::OperationId operation);

  void collect() { errands_.collect(); }
  // Blocks until the process runs again. In a new one, it returns the socket to its daemon.
  Fd stop_and_copy();

 private:
  image::SaveOptions options_for(const control::step::Offer& offer) const;
  void start(std::function<image::Failures()> work);

  const Settings& settings_;
  transport::HostNetwork& network_;
  Participant& participant_;
  std::map<control::OperationId, std::vector<Fd>> descriptors_;
  std::shared_ptr<image::Saver> saver_;
  Errands errands_;
};

}  // namespace shoal::rank
