#include "runtime/coordinator/checkpoint_desk.hpp"

namespace shoal::runtime {

void CheckpointDesk::open(control::OperationId operation, const std::string& destination,
                          bool dry_run) {
  add(operation, [=](CheckpointWriter& writer, Stored& stored) {
    stored.folder = writer.begin(destination, dry_run);
  });
}

void CheckpointDesk::commit(control::OperationId operation, JobSpec spec, const SavedJob& saved) {
  add(operation, [spec = std::move(spec), saved](CheckpointWriter& writer, Stored& stored) {
    writer.commit(spec, saved);
    stored.tidying = true;
  });
  tidy(operation);
}

void CheckpointDesk::abandon() { tidy(0); }

void CheckpointDesk::tidy(control::OperationId operation) {
  add(operation, [](CheckpointWriter& writer, Stored&) { writer.tidy(); });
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
          task(*writer, *stored);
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
