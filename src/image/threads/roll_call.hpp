// Finds the threads of this process and parks them, while they start and end.
#pragma once

#include <deque>

#include "image/parked.hpp"
#include "image/threads/parking.hpp"
#include "image/threads/proc_text.hpp"

namespace shoal::image::threads {

using Roll = std::pmr::deque<Thread>;

// Adds every thread but the caller to `roll`. On success each is `parked` or has `ended`.
bool park_all(Roll& roll, ProcReader& proc, Obstacles& obstacles);

}  // namespace shoal::image::threads
