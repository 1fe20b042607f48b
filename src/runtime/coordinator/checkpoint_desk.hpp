// Runs a CheckpointWriter's calls in order, beside the event loop.
#pragma once

#include <deque>

#include "runtime/checkpoint/writer.hpp"
#include "runtime/coordinator/job_effects.hpp"
#include "runtime/io/worker.hpp"

namespace shoal::runtime {

class CheckpointDesk {
 public:
  // It follows every call, abandon() too. A second one follows commit().
  using OnStored = std::function<void(const Stored& stored)>;

  CheckpointDesk(EventLoop& loop, OnStored on_stored)
      : on_stored_(std::move(on_stored)), worker_(loop) {}

  void open(control::OperationId operation, const std::string& destination, bool dry_run);
  void commit(control::OperationId operation, JobSpec spec, const SavedJob& saved);
  void abandon();
  bool idle() const { return !worker_.busy(); }

 private:
  using Task = std::function<void(CheckpointWriter& writer, Stored& stored)>;

  void add(control::OperationId operation, Task task);
  void tidy(control::OperationId operation);
  void run_next();

  OnStored on_stored_;
  std::shared_ptr<CheckpointWriter> writer_ = std::make_shared<CheckpointWriter>();
  Worker worker_;
  std::deque<std::pair<control::OperationId, Task>> tasks_;
};

}  // namespace shoal::runtime
