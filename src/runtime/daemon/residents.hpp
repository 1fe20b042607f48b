// The ranks that live on this host: their processes, standard streams, links and CPUs.
#pragma once

#include "runtime/daemon/rank_server.hpp"
#include "runtime/daemon/rank_starter.hpp"
#include "runtime/daemon/rank_stdio.hpp"
#include "runtime/daemon/reaper.hpp"
#include "runtime/daemon/seating.hpp"

namespace shoal::runtime {

// A process that the restorer is building. It is no rank yet.
struct NewProcess {
  PlannedRank rank;
  RankStreams streams;
  CpuMask cpus;
  pid_t pid = 0;
};

class Residents {
 public:
  // Throws if the plan's ranks cannot be run or bound here.
  Residents(EventLoop& loop, const control::Summons& summons, HostPlan plan,
            rlimit descriptor_limit, Reaper& reaper, const SendReport& send);

  const HostPlan& plan() const { return starter_.plan(); }
  bool crowded() const { return seating_.crowded(); }
  const std::string& socket_name() const { return server_.socket_name(); }
  Switchboard& switchboard() { return server_.switchboard(); }

  void start(bool job_crowded);
  // Reports the exit and gives the rank, if the process is one.
  std::optional<std::uint32_t> exited(pid_t pid, int wait_status);

  void write_input(const control::Input& piece) { input_.write(piece); }
  void acknowledge(const control::OutputTaken& receipt);
  void lift_windows();
  void drain_output();

  // For ranks that started before the daemon did. See RankServer and AdoptedRanks.
  void end_adopted_ranks(const control::JobEnds& news) { server_.end_adopted_ranks(news); }
  bool await_adopted_ranks(Callback on_all_gone) {
    return server_.adopted_ranks().await(std::move(on_all_gone));
  }

  // Candidates, and ranks that go for good. See residents_turnover.cpp.
  void obey(const control::Launch& order);
  void obey(const control::Install& order);
  void obey(const control::Relieve& order);
  void obey(const control::Dismiss& order);

  // Leaving. These are as in TransitEffects.
  std::string obstacle(std::uint32_t index);
  void offer(std::uint32_t index, control::OperationId operation, control::step::Offer offer,
             std::vector<Fd> descriptors);
  control::UnreadInput copy_input(std::uint32_t index) const { return input_.unread(index); }
  void disown(std::uint32_t index);
  control::transit::Departed remove(std::uint32_t index);

  // Coming: expect(), then start_restorer(), then adopt(); or turn_away() at any point.
  void expect(std::uint32_t index);
  NewProcess start_restorer(const PlannedRank& rank, const std::vector<std::string>& arguments,
                            int stream, int tether);
  void adopt(NewProcess& process, Fd link, const control::UnreadInput& input,
             const control::Arrived& arrival);
  void turn_away(std::uint32_t index, pid_t restorer);

 private:
  struct Resident {
    pid_t pid = 0;  // 0 once it has exited, or is disowned
    CpuMask cpus;
    std::array<control::FileId, 3> streams{};
    std::array<std::optional<OutputRelay>, 2> outputs;  // by control::Stream
    control::UnreadInput parting_input;
    bool relieved = false;
    // Of a candidate.
    Fd input_pipe;
    std::optional<int> wait_status;

    void drain();
  };

  void add(NewProcess& process, const control::UnreadInput& input, bool continued);
  void start_candidates(const Cohort& cohort, std::size_t& started);
  void promote(const control::Promotion& promotion, bool continued);
  void report_exit(std::uint32_t index, int wait_status);
  void vacate(std::uint32_t index);
  void load_topology();
  void follow_seating();
  void report_binding(std::uint32_t index);
  void pass_on(control::Report report);

  EventLoop& loop_;
  Reaper& reaper_;
  const SendReport& send_;
  RankStarter starter_;
  std::optional<Topology> topology_;
  Seating seating_;
  RankServer server_;
  InputRelay input_;
  std::map<std::uint32_t, Resident> residents_;
  std::string shortfall_told_;
};

}  // namespace shoal::runtime
