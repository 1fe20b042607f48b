// The operations that a job asks for by itself: checkpoints by period or on a signal, and for
// testing, pauses and moves at random.
#pragma once

#include <random>

#include "runtime/coordinator/job.hpp"
#include "runtime/io/event_loop.hpp"

namespace shoal::runtime {

class StandingOrders {
 public:
  StandingOrders(EventLoop& loop, Job& job, JobEffects& effects, CheckpointSpec checkpoints,
                 std::uint64_t move_seed);

  // Again whenever the job has gone back to a checkpoint.
  void begin();
  void checkpoint_and_stop();
  void operation_ended(control::OperationId operation, const control::Outcome& outcome);
  // Tells what was done at random.
  void report() const;

 private:
  void await_period();
  void note_random_outcome(const control::Outcome& outcome);
  std::uint64_t random_rest_us();
  control::Request random_request();

  Job& job_;
  JobEffects& effects_;
  const CheckpointSpec checkpoints_;
  Timer period_;
  control::OperationId periodic_ = 0;
  control::OperationId stopping_ = 0;
  bool owes_stop_ = false;  // a failure came in the way

  const std::uint64_t move_seed_;
  std::mt19937_64 random_;
  Timer rest_;
  control::OperationId random_operation_ = 0;
  control::Request last_request_;
  bool paused_ = false;
  std::uint64_t rested_us_ = 0;
  std::uint64_t last_stall_us_ = 0;
  std::uint64_t moves_ = 0;
  std::uint64_t pauses_ = 0;
  std::uint64_t refusals_ = 0;
  std::string last_refusal_;
};

}  // namespace shoal::runtime
