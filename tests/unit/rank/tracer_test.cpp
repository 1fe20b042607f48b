#include "rank/meter/tracer.hpp"

#include <gtest/gtest.h>

#include <cstring>
#include <map>

namespace shoal::rank {
namespace {

using control::TraceRecord;
using CallsByName = std::map<std::string, std::uint64_t>;

// Adds up the calls that the spans stand for, however the clock has cut a run of polls.
struct Traced {
  void take(const control::Trace& batch) {
    for (std::size_t offset = 0; offset < batch.records.size(); offset += sizeof(TraceRecord)) {
      TraceRecord record;
      std::memcpy(static_cast<void*>(&record), &batch.records[offset], sizeof record);
      if (record.kind == TraceRecord::Kind::begin) open.push_back(batch.names.at(record.subject));
      if (record.kind != TraceRecord::Kind::end) continue;
      ASSERT_FALSE(open.empty());
      calls[open.back()] += record.number;
      open.pop_back();
    }
  }

  void call(const char* name, int times) {
    for (int time = 0; time < times; ++time) {
      tracer.enter(name);
      tracer.leave();
    }
  }

  std::vector<std::string> open;
  CallsByName calls;
  Tracer tracer{{1, 0}, 10'000, [this](const control::Trace& batch) { take(batch); }};
};

// As when the last poll of a generalized request runs its query function.
TEST(Tracers, KeepTheCountOfPollsAroundACallback) {
  Traced traced;
  const char* const poll = "MPI_Test";
  traced.call(poll, 999);
  traced.tracer.enter(poll);
  traced.call("MPI_Status_set_elements", 1);
  traced.tracer.leave();
  traced.tracer.flush();
  EXPECT_EQ(traced.calls, (CallsByName{{"MPI_Test", 1000}, {"MPI_Status_set_elements", 1}}));
}

TEST(Tracers, DoNotCountACallbacksPollsForTheCallAroundIt) {
  Traced traced;
  traced.tracer.enter("MPI_Comm_free");
  traced.call("MPI_Iprobe", 1000);
  traced.tracer.leave();
  traced.tracer.flush();
  EXPECT_EQ(traced.calls, (CallsByName{{"MPI_Comm_free", 1}, {"MPI_Iprobe", 1000}}));
}

TEST(Tracers, EndOnlyTheSpansThatTheyBegan) {
  Traced traced;
  traced.tracer.leave();
  traced.tracer.enter("MPI_Wait");
  traced.tracer.set_recording(false);
  traced.call("MPI_Send", 1);
  traced.tracer.leave();
  traced.tracer.flush();
  EXPECT_EQ(traced.calls, (CallsByName{{"MPI_Wait", 1}}));
  EXPECT_TRUE(traced.open.empty());
}

}  // namespace
}  // namespace shoal::rank
