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

struct StatusQuery {
  bool metered = false;
};
struct EventsQuery {
  bool follow = false;
};
struct WhyQuery {
  bool all = false;
};
struct LendRequest {
  std::vector<HostSpec> hosts;
  std::string manager;
  std::string id;
  bool idle = false;            // no rank is to go there by itself
  bool rebalance = false;       // ranks are to move there even if the program can be resized
  std::uint32_t timeout_s = 0;  // for the program to shrink
};
struct ReleaseRequest {
  std::string hosts;
};
struct Rejection {
  const char* error = "bad-request";
  std::string cause;
};
using Command = std::variant<Rejection, StatusQuery, EventsQuery, control::Request, LendRequest,
                             ReleaseRequest, WhyQuery>;

Command decode_command(std::string_view line, std::uint32_t job_size);

// What a lender says after its request. Other words are nothing.
struct Recall {};
struct LauncherEnd {
  std::uint32_t ticket = 0;
  std::string cause;
};
using LenderWord = std::variant<std::monostate, Recall, LauncherEnd>;

LenderWord decode_lender_word(std::string_view line);

std::string hello_line(const JobSpec& spec, WallTime started, const JobStatus& status);
std::string status_line(const JobSpec& spec, WallTime started, const JobStatus& status,
                        std::span<const std::optional<control::Standing>> standings);
std::string event_line(std::uint64_t number, WallTime time, const Event& event);
std::string queued_line(std::size_t operations_ahead);
std::string progress_line(const char* step, std::uint64_t bytes);
std::string outcome_line(const control::Outcome& outcome);
std::string rejection_line(const Rejection& rejection);
std::string end_of_events_line();

// To a lender.
std::string lent_line(const std::vector<std::string>& hosts,
                      const std::vector<std::uint32_t>& moved,
                      const std::vector<std::uint32_t>& joined);
std::string warning_line(const std::string& words);
std::string launch_line(std::uint32_t ticket, const std::string& host, const std::string& program,
                        const std::string& input);
std::string stop_line(std::uint32_t ticket, int signal);
std::string loan_end_line(const char* reason, const control::Outcome& outcome);

}  // namespace shoal::runtime
