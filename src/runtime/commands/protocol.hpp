// The coordinator's side of the JSON that it speaks with the `shoal` command, a message to a line.
//
// Frozen: see docs/shoal.md. Fields, commands and kinds of message may be added, and nothing may
// be taken away or change its meaning.
#pragma once

#include <chrono>
#include <span>

#include "runtime/coordinator/job_view.hpp"
#include "runtime/job_spec.hpp"

namespace shoal::runtime {

inline constexpr std::uint32_t command_protocol = 1;
inline constexpr std::size_t request_bytes_max = 2 * control::notice_bytes_max + (64 << 10);

using WallTime = std::chrono::system_clock::time_point;

// How bytes that need not be UTF-8 travel.
std::string to_hex(std::string_view bytes);

struct StatusQuery {};
struct EventsQuery {
  bool follow = false;
};
struct Rejection {
  const char* error = "bad-request";
  std::string cause;
};
using Command = std::variant<Rejection, StatusQuery, EventsQuery, control::Request>;

Command decode_command(std::string_view line, std::uint32_t job_size);

std::string hello_line(const JobSpec& spec, WallTime started, const JobStatus& status);
std::string status_line(const JobSpec& spec, WallTime started, const JobStatus& status,
                        std::span<const std::optional<control::Standing>> standings);
std::string event_line(std::uint64_t number, WallTime time, const Event& event);
std::string queued_line(std::size_t operations_ahead);
std::string progress_line(const char* step, std::uint64_t bytes);
std::string outcome_line(const control::Outcome& outcome);
std::string rejection_line(const Rejection& rejection);
std::string end_of_events_line();

}  // namespace shoal::runtime
