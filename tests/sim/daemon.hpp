// A daemon: the real switchboard and transits, among simulated processes and sockets.
#pragma once

#include "process.hpp"
#include "runtime/daemon/switchboard.hpp"
#include "runtime/daemon/transits.hpp"
#include "runtime/host_plan.hpp"

namespace shoal::sim {

class Daemon final : runtime::Switchboard::Effects, runtime::TransitEffects {
 public:
  // For each doorway of the job, by port: takes a call, and says whether it was still open.
  using Doorways = std::vector<std::function<bool(ImageStream& stream)>>;

  struct Plan {
    HostId host{};
    control::Admitted admission;
  };

  Daemon(World& world, Doorways& doorways, Plan plan);

  // Faults.
  void die();
  // Nothing passes between it and the coordinator or other daemons until then.
  void stall(Instant until);
  void kill_a_process();
  void evict() { report(control::Evicted{}); }

  bool is_alive() const { return alive_; }
  // Whether it has a process that runs a rank, or might be told to.
  bool has_whole_process() const;
  void doom_ranks();

  Socket<control::Order, control::Report> link;

 private:
  using Key = runtime::TransitKey;
  struct Passage : Descriptors {
    Process* newcomer = nullptr;
  };

  void obey(const control::Prepare& order);
  void obey(const control::Start& order);
  void obey(const control::End& order);
  void obey(const control::Launch& order);
  void obey(const control::Install& order);
  void obey(const control::Relieve& order);
  void obey(const control::Dismiss& order);
  void obey(const control::TransitOrder& order) { transits_.obey(order); }
  template <class Order>
  void obey(const Order& order);

  void tell(std::uint32_t index, const control::ToRank& message) override;
  void report(control::Report report) override;
  void pass_step(std::uint32_t index, const control::Step& step) override;
  void say(Key key, image::Word word) override;
  void close(Key key) override;
  std::string obstacle(std::uint32_t index) override;
  void dial(Key key, const control::Doorway& doorway) override;
  void start_storing(Key key, const control::transit::Save& order) override;
  void offer(Key key, control::step::Offer offer) override;
  void end_stream(Key key) override;
  control::UnreadInput copy_input(std::uint32_t) override { return {}; }
  void disown(std::uint32_t index) override;
  control::transit::Departed remove_rank(std::uint32_t) override { return {}; }
  control::Doorway open_doorway(Key key, const control::Newcomer& newcomer) override;
  void examine(Key key, const control::transit::Restore& order) override;
  void start_restorer(Key key) override;
  control::transit::Settled adopt(Key key, const control::transit::Go& order,
                                  bool restarted) override;

  Process& new_process(std::uint32_t index);
  void start(std::uint32_t index);
  void serve(Process& process);
  void report_exit(const Process& process);
  Tether& new_tether(Key key);
  void answer_offer(Key key, ImageStream& stream);
  // Unless the transit is closed by then.
  void later(Key key, Post::Event event);

  World& world_;
  Doorways& doorways_;
  Plan plan_;
  std::vector<runtime::PlannedRank> first_ranks_;
  runtime::Switchboard switchboard_;
  runtime::Transits transits_;
  std::vector<Process*> processes_;
  std::map<std::uint32_t, Process*> ranks_;
  std::set<const Process*> reaped_;
  std::set<std::uint32_t> relieved_;
  std::map<Key, Passage> passages_;
  Instant stalled_until_;
  bool alive_ = true;
};

}  // namespace shoal::sim
