// `mpiexec --trace`: gathers what the ranks record and what befalls the job, and has a thread write
// it. What waits for that thread is bounded by the ranks' shares of SHOAL_TRACE_EVENTS.
#pragma once

#include "runtime/io/worker.hpp"
#include "runtime/trace/trace_file.hpp"

namespace shoal::runtime {

class Timeline {
 public:
  class Listener {
   public:
    // The ranks are to send what they have.
    virtual void collect_traces() = 0;
    virtual void trace_failed(const std::string& cause) = 0;
    virtual void trace_closed(const std::set<std::uint32_t>& full_ranks) = 0;

   protected:
    ~Listener() = default;
  };

  // Throws an Error if the file cannot be made.
  Timeline(EventLoop& loop, const std::string& path, const std::string& job_name,
           const JobView& job, Listener& listener);

  void add(const control::TraceOf& report);
  void happened(const Event& event);
  void operation_advanced(control::OperationId operation, const char* step);
  // An operation lasts until this, or the next one's first step. JobView::Listener would not tell
  // of the end of those that a rank or the job itself has asked for.
  void no_operation_runs();

  void close();
  bool idle() const { return !worker_.busy(); }

 private:
  using Task = std::function<void(TraceFile&)>;

  void collect_later();
  void queue(Task task);
  void run_tasks();

  const JobView& job_;
  Listener& listener_;
  const std::shared_ptr<TraceFile> file_;
  std::vector<Task> tasks_;
  control::OperationId operation_ = 0;  // the latest that has taken a step
  std::string step_;                    // empty once it has ended
  bool closed_ = false;
  Timer collection_;
  Worker worker_;
};

}  // namespace shoal::runtime
