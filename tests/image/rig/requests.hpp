// What a test says to the driver. Each request begins a connection to the socket in the driver's
// folder.
#pragma once

#include <sys/socket.h>
#include <sys/un.h>

#include <array>
#include <cstdint>
#include <string>

namespace shoal::rig {

inline constexpr const char* folder_variable = "IMAGE_DRIVER_FOLDER";

struct Request {
  // After the first two, the connection is the tether, and the next one is the stream. The answer
  // to the last two is a Report.
  enum class Kind { move, checkpoint, restart, try_restart, report };

  Kind kind = Kind::report;
  bool taken_back = false;
  int uptime_shift = 0;
  std::array<char, 256> lacks{};
  std::array<char, 2048> meanwhile{};
};

struct Report {
  std::array<char, 8192> failures{};
  std::array<char, 8192> remarks{};
  std::uint64_t image_bytes = 0;
  std::uint64_t live_bytes = 0;
  std::int64_t stopped_us = 0;
};

template <std::size_t Size>
void append(std::array<char, Size>& letters, const std::string& more) {
  (letters.data() + more).copy(letters.data(), Size - 1);
}

inline sockaddr_un address_in(const std::string& folder) {
  sockaddr_un address{AF_UNIX, {}};
  (folder + "/socket").copy(address.sun_path, sizeof address.sun_path - 1);
  return address;
}

}  // namespace shoal::rig
