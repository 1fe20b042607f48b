// Records a rank's calls and messages, and sends them to mpiexec in batches. It keeps no file, so a
// traced rank moves like any other. It belongs to whoever holds the gate.
#pragma once

#include <pthread.h>

#include <functional>
#include <unordered_map>

#include "control/trace.hpp"
#include "engine/tap.hpp"

namespace shoal::rank {

class Tracer {
 public:
  using Send = std::function<void(control::Trace)>;

  Tracer(ProcessId self, std::uint64_t events_max, Send send);

  void enter(const char* call);
  void leave();
  void sending();
  void sent(const engine::Passage& passage);
  void arrived(const engine::Passage& passage, const engine::Message* waiting);
  void matched(const engine::Message& waiting);

  // The whole process stands still, for a move or a checkpoint. These ignore the limit.
  void begin_standstill(const char* name);
  void end_standstill();

  // MPI_Pcontrol.
  void set_recording(bool recording) { recording_ = recording; }
  void flush();
  // The process may not be heard again.
  void finish();

 private:
  using Record = control::TraceRecord;

  struct Thread {
    std::uint32_t number = 0;
    // For each call that it is in, from the outermost: the calls that its span stands for, or 0 if
    // it has no span.
    std::vector<std::uint64_t> calls = {};
  };

  Thread& this_thread();
  bool take_room();
  std::uint64_t open_span(std::uint32_t thread, const char* call);
  bool continues_poll(std::uint32_t thread, const char* call) const;
  std::uint32_t number_of(const char* name);
  void add_message(Record::Kind kind, const engine::Passage& passage);
  void add(Record record);
  void flush_if_long();

  const ProcessId self_;
  const Send send_;
  std::uint64_t room_;
  bool recording_ = true;
  std::int64_t latest_ns_ = 0;
  std::int64_t sending_ns_ = 0;
  std::vector<Record> records_;
  std::vector<const char*> names_;  // of this batch
  std::unordered_map<pthread_t, Thread> threads_;
  std::unordered_map<const engine::Message*, engine::Passage> waiting_;
};

}  // namespace shoal::rank
