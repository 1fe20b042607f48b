// A rank's image as a file of a checkpoint. A daemon runs these on worker threads: they block, and
// throw an Error that names the file and the cause. Shutting the stream down cuts them short.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "control/transit_messages.hpp"

namespace shoal::runtime {

// Called on the worker's thread whenever work has advanced, with the image's bytes so far.
using OnAdvance = std::function<void(std::uint64_t bytes)>;

// Answers the rank's offer, keeps its mapped files, and stores the rest of the stream up to its
// end. The daemon ends the stream when the process says `copied`. A dry run ends after the offer,
// and keeps nothing.
control::ImageRecord store_image(int stream, const std::string& folder, std::uint32_t index,
                                 bool dry_run, const OnAdvance& on_advance);

// Checks that the image and its files are whole and that this host can run it. Gives the restorer's
// arguments.
std::vector<std::string> examine_image(const std::string& folder, const control::ImageRecord& image,
                                       const std::string& host_name, const OnAdvance& on_advance);
// Only that they are whole, for a host that will not run it.
void verify_image(const std::string& folder, const control::ImageRecord& image);
// Writes what the restorer reads.
void feed_image(int stream, const std::string& folder, const control::ImageRecord& image,
                const OnAdvance& on_advance);

}  // namespace shoal::runtime
