#include "runtime/coordinator/checkpoint_desk.hpp"

namespace shoal::runtime {

void CheckpointDesk::open(control::OperationId operation, const std::string& destination,
                          bool dry_run) {
  add(operation, [=](CheckpointWriter& writer) { return writer.begin(destination, dry_run); });
}

void CheckpointDesk::commit(control::OperationId operation, JobSpec spec, const SavedJob& saved) {
  add(operation, [spec = std::move(spec), saved](CheckpointWriter& writer) {
    writer.commit(spec, saved);
    return std::string();
  });
}

void CheckpointDesk::abandon() {
  add(0, [](CheckpointWriter& writer) {
    writer.abandon();
    return std::string();
  });
}

void CheckpointDesk::add(control::OperationId operation, Task task) {
  tasks_.emplace_back(operation, std::move(task));
  run_next();
}

void CheckpointDesk::run_next() {
  if (worker_.busy() || tasks_.empty()) return;
  const auto stored = std::make_shared<Stored>(Stored{tasks_.front().first, {}, {}});
  worker_.run(
      [stored, writer = writer_, task = std::move(tasks_.front().second)] {
        try {
          stored->folder = task(*writer);
        } catch (const std::exception& error) {
          stored->failure = error.what();
        }
      },
      [this, stored] {
        run_next();
        on_stored_(*stored);
      });
  tasks_.pop_front();
}

}  // namespace shoal::runtime
