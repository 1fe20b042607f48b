// The state of a job: its hosts, its ranks, where they are, and how it ends. It does no I/O and
// keeps no clock, so that a test or a simulator can drive it.
#pragma once

#include "control/daemon_messages.hpp"
#include "runtime/directory.hpp"
#include "runtime/job_spec.hpp"

namespace shoal::runtime {

class Job {
 public:
  // None of these may call back into the job.
  class Effects {
   public:
    virtual void start_daemon(HostId host) = 0;
    virtual void cancel_daemon(HostId host) = 0;  // that has not connected yet
    virtual void send(HostId host, const control::Order& order) = 0;
    virtual void tell_user(const std::string& message) = 0;

   protected:
    ~Effects() = default;
  };

  static constexpr int timeout_status = 124;  // as timeout(1) gives

  Job(const JobSpec& spec, std::uint32_t id, Effects& effects);

  // Starts a daemon on each host that has a rank.
  void begin();

  // A daemon's life. The caller sends Prepare to one that connects.
  void connected(HostId host);
  void disconnected(HostId host, const std::string& cause);

  // A daemon's reports. They throw an Error if one is about a rank of another host.
  void handle(HostId host, const control::Prepared& report);
  void handle(HostId host, const control::Joined& report);
  void handle(HostId host, const control::Location& report);
  void handle(HostId host, const control::Lookup& report);
  void handle(HostId host, const control::BeganFinishing& report);
  void handle(HostId host, const control::Finalized& report);
  void handle(HostId host, const control::Aborted& report);
  void handle(HostId host, const control::Vanished& report);
  void handle(HostId host, const control::Exited& report);
  void handle(HostId host, const control::Remark& report);
  void handle(HostId host, const control::Trouble& report);
  void handle(HostId host, const control::Leaving& report);
  void handle(HostId host, const control::Done& report);
  void handle(HostId, const auto&) {}

  // From outside the job.
  void pass_signal(int signal);
  void time_out();
  // The first reason to end the job stands. An empty message is not shown.
  void end(int status, const std::string& message, int signal);
  void kill();
  // Stops waiting for daemons that do not answer.
  void abandon_hosts();

  bool started() const { return started_; }
  bool ending() const { return ending_; }
  bool over() const { return live_hosts_ == 0; }
  int exit_status() const { return status_.value_or(0); }

 private:
  struct Host {
    enum class State { unused, launching, connected, prepared, gone };
    State state = State::unused;
    std::string name;
    bool reachable() const { return state == State::connected || state == State::prepared; }
  };
  struct Rank {
    HostId host{};
    bool joined = false;
    bool working = true;  // has neither entered MPI_Finalize nor ended
    bool finalized = false;
    bool lost = false;
    bool exited = false;
  };

  Host& host_at(HostId host) { return hosts_.at(static_cast<std::size_t>(host)); }
  Rank& rank_of(HostId host, std::uint32_t index);
  std::string describe(std::uint32_t index);
  void send_all(const control::Order& order);
  void answer_askers(const control::Location& location);
  void record_failure(int status, const std::string& message);
  void lose_rank(std::uint32_t index);
  void fail_absentees();
  void lose_host(HostId host, const std::string& cause);
  void retire(Host& host);
  void stop_working(Rank& rank);
  void count_exit(Rank& rank);
  void stop_daemons(int signal);

  const std::uint32_t id_;
  const bool survives_failures_;
  Effects& effects_;
  std::vector<Host> hosts_;
  std::vector<Rank> ranks_;
  Directory<HostId> directory_;
  std::vector<std::uint32_t> absentees_;  // exited well without MPI, which is fine if all do
  std::size_t live_hosts_ = 0;
  std::size_t unprepared_hosts_ = 0;
  std::size_t working_ranks_ = 0;
  std::size_t live_ranks_ = 0;
  std::optional<int> status_;
  bool crowded_ = false;
  bool uses_mpi_ = false;
  bool started_ = false;
  bool ending_ = false;
};

}  // namespace shoal::runtime
