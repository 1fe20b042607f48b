// The coordinator's office for ports and service names, and its door for other jobs. The door opens
// with the first port, and lets in only those that hold the key on the job's card.
#pragma once

#include <deque>
#include <map>
#include <optional>
#include <set>

#include "runtime/embassy/names.hpp"
#include "runtime/embassy/other_jobs.hpp"
#include "runtime/embassy/port_name.hpp"
#include "runtime/embassy/ports.hpp"

namespace shoal::runtime {

class Embassy {
 public:
  static constexpr std::size_t visitors_max = 1 << 14;

  Embassy(EventLoop& loop, Job& job, JobEffects& effects, const Settings& settings);

  // Says whether the report was for the embassy.
  bool handle(HostId host, const control::Report& report);
  // What the job sends `abroad`.
  void tell_visitors(const control::Location& location);
  void rank_gone(std::uint32_t index);
  // Follows every event.
  void advance();

  // Those that wait at a port are not kept: they ask again after a restart.
  SavedPorts record() const { return {ports_.record(), names_.record()}; }
  void restore(const SavedPorts& saved);

 private:
  struct Visitor {
    std::optional<Connection> connection;
    std::set<std::uint32_t> wanted;  // ranks that it has looked up
  };

  void when_ranks_run(Callback work);
  void serve(const Petitioner& petitioner, const control::PortRequest& request);
  void grant(const Petitioner& petitioner, const control::port::Open& request);
  void grant(const Petitioner& petitioner, const control::port::Close& request);
  void grant(const Petitioner& petitioner, const control::port::Accept& request);
  void grant(const Petitioner& petitioner, const control::port::Connect& request);
  void grant(const Petitioner& petitioner, const control::port::Publish& request);
  void grant(const Petitioner& petitioner, const control::port::Unpublish& request);
  void grant(const Petitioner& petitioner, const control::port::Find& request);
  std::uint64_t own_token(const std::string& name) const;
  Ports::Waiter waiter_for(const Petitioner& petitioner, std::uint32_t timeout_s) const;
  void answer(const Ports::Waiter& waiter, control::Outcome outcome);
  void watch_deadlines();

  const control::JobCard& own_card();
  void let_in(Fd socket);
  void receive(std::uint64_t visitor, std::span<const std::uint8_t> body);
  void receive(std::uint64_t visitor, const Visit& visit);
  void see_off(std::uint64_t visitor);

  EventLoop& loop_;
  Job& job_;
  const std::optional<Ipv4Network> network_;
  const std::uint32_t connect_timeout_s_;
  Ports ports_;
  Names names_;
  OtherJobs others_;
  Timer deadline_;
  std::deque<Callback> held_;
  std::optional<control::JobCard> card_;
  std::optional<DaemonListener> door_;
  std::map<std::uint64_t, Visitor> visitors_;
  std::uint64_t last_visitor_ = 0;
};

}  // namespace shoal::runtime
