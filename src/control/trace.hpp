// What a rank records for `mpiexec --trace`.
#pragma once

#include <cstdint>
#include <string>
#include <type_traits>
#include <vector>

namespace shoal::control {

class Archive;

struct TraceRecord {
  enum class Kind : std::uint16_t {
    begin,     // of a span, such as a call; `subject` is its name
    end,       // of the thread's innermost span, which stands for `number` calls
    sent,      // to the rank `subject`; both ends give the message the same `number`
    received,  // likewise
    idle,      // all of the rank's spans are over
    full,      // its share of the trace is used up
  };
  static constexpr std::uint32_t own_thread = 0;  // for what happens outside the program's calls
  static constexpr std::uint32_t of_another_job = UINT32_MAX;

  std::int64_t unix_time_ns = 0;
  std::uint64_t number = 0;
  std::int64_t bytes = 0;
  std::uint32_t subject = 0;
  std::int32_t tag = 0;
  std::uint32_t thread = own_thread;
  Kind kind = Kind::idle;
  std::uint16_t unused = 0;
};
static_assert(std::has_unique_object_representations_v<TraceRecord>);

struct Trace {
  std::vector<std::string> names;
  // As they lie in memory, for encoding them would slow the program that is being traced.
  std::string records;
};

struct TraceOf {
  std::uint32_t index = 0;
  Trace trace;
};

void fields(Archive& archive, Trace& message);
void fields(Archive& archive, TraceOf& message);

}  // namespace shoal::control
