#include "runtime/trace/timeline.hpp"

#include "base/unix_time.hpp"

namespace shoal::runtime {
namespace {

// A rank that dies takes at most this much of its timeline with it.
constexpr std::chrono::milliseconds collection_period(250);

}  // namespace

Timeline::Timeline(EventLoop& loop, const std::string& path, const std::string& job_name,
                   const JobView& job, Listener& listener)
    : job_(job),
      listener_(listener),
      file_(std::make_shared<TraceFile>(path, job_name, unix_now_ns())),
      collection_(loop),
      worker_(loop) {
  collect_later();
}

void Timeline::collect_later() {
  collection_.set(collection_period, [this] {
    listener_.collect_traces();
    collect_later();
  });
}

void Timeline::add(const control::TraceOf& report) {
  queue([report](TraceFile& file) { file.add(report); });
}

void Timeline::happened(const Event& event) {
  queue([event, time = unix_now_ns()](TraceFile& file) { file.add(event, time); });
}

void Timeline::operation_advanced(control::OperationId operation, const char* step) {
  const std::int64_t time = unix_now_ns();
  if (std::exchange(operation_, operation) != operation) {
    queue([name = job_.status().operation, time](TraceFile& file) {
      file.begin_span(0, name, time);
    });
  } else if (step_ == step) {
    return;
  }
  step_ = step;
  queue([name = step_, time](TraceFile& file) { file.begin_span(1, name, time); });
}

void Timeline::no_operation_runs() {
  if (step_.empty()) return;
  step_.clear();
  queue([time = unix_now_ns()](TraceFile& file) { file.end_spans(time); });
}

void Timeline::close() {
  queue([time = unix_now_ns()](TraceFile& file) { file.close(time); });
  closed_ = true;
  collection_.cancel();
}

void Timeline::queue(Task task) {
  if (closed_) return;
  tasks_.push_back(std::move(task));
  if (!worker_.busy()) run_tasks();
}

void Timeline::run_tasks() {
  const auto failure = std::make_shared<std::string>();
  worker_.run(
      [file = file_, tasks = std::exchange(tasks_, {}), failure] {
        try {
          for (const Task& task : tasks) task(*file);
          file->flush();
        } catch (const std::exception& error) {
          *failure = error.what();
        }
      },
      [this, failure] {
        if (!failure->empty()) {
          closed_ = true;
          listener_.trace_failed(*failure);
        } else if (!tasks_.empty()) {
          run_tasks();
        } else if (closed_) {
          listener_.trace_closed(file_->full_ranks());
        }
      });
}

}  // namespace shoal::runtime
