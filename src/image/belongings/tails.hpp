// Takes back what was added to a file after a checkpoint, and keeps it beside the file.
#pragma once

#include <sys/types.h>

#include <span>
#include <string>

#include "image/belongings/proc.hpp"
#include "image/parked.hpp"

namespace shoal::image {

// Ranks on any hosts may cut one file at the same time. It is cut only once the tail is on disk.
bool cut_tail(const std::pmr::string& path, off_t length, std::span<char> buffer, int tether,
              Obstacles& obstacles);

void send_remark(int tether, const PathText& remark);

}  // namespace shoal::image
