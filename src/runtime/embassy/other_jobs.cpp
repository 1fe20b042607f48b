#include "runtime/embassy/other_jobs.hpp"

namespace shoal::runtime {

namespace {

control::Location loss_of(ProcessId process) { return {process, control::Fate::lost, 0, {}, {}}; }

}  // namespace

void OtherJobs::visit(const control::JobCard& card, const Visit& visit) {
  Link& link = link_to(card);
  link.visits.emplace(visit.index, visit.ticket);
  send(link, visit);
}

// A job that was restarted comes with a new key.
void OtherJobs::watch(const control::JobCard& card, HostId asker) {
  if (const auto known = watched_.find(card.job); known != watched_.end()) {
    if (known->second != card.key) close(known->second, "it has been restarted");
  }
  watched_[card.job] = card.key;
  for (const control::Location& loss : link_to(card).losses) tell(asker, loss);
}

void OtherJobs::look_up(ProcessId process, HostId asker) {
  const auto known = watched_.find(process.job);
  if (known == watched_.end()) return tell(asker, loss_of(process));
  Link& link = links_.at(known->second);
  link.askers[process.index].insert(asker);
  send(link, control::Lookup{process});
}

void OtherJobs::tell(HostId host, const control::Location& location) {
  if (job_.roster().host(host).reachable()) effects_.send(host, location);
}

OtherJobs::Link& OtherJobs::link_to(const control::JobCard& card) {
  if (const auto known = links_.find(card.key); known != links_.end()) return known->second;
  Link& link = links_[card.key];
  link.card = card;
  const auto on_result = [this, &link](Fd socket, const std::string& failures) {
    if (!socket) return close(link.card.key, "no job with that port answers on " + failures);
    link.connection.emplace(
        loop_, std::move(socket),
        [this, &link](std::span<const std::uint8_t> body) { receive(link, body); },
        [this, &link] { close(link.card.key, "the port's job has ended"); });
    for (const FromVisitor& message : std::exchange(link.unsent, {})) send(link, message);
  };
  try {
    link.dialler.emplace(loop_, control::Summons{{}, card.key, card.addresses, card.port},
                         on_result);
  } catch (const Error&) {
    watched_.erase(card.job);
    links_.erase(card.key);
    throw;
  }
  return link;
}

void OtherJobs::send(Link& link, const FromVisitor& message) {
  if (link.connection) return link.connection->send(encode(message));
  link.unsent.push_back(message);
}

void OtherJobs::receive(Link& link, std::span<const std::uint8_t> body) {
  ToVisitor message;
  try {
    message = decode_to_visitor(body);
  } catch (const Error& error) {
    return close(link.card.key, error.what());
  }
  if (const auto* const answer = std::get_if<control::VerdictFor>(&message)) {
    const auto& [ticket, outcome] = answer->verdict;
    if (link.visits.erase({answer->index, ticket})) job_.answer({answer->index, ticket}, outcome);
    return;
  }
  const auto& location = std::get<control::Location>(message);
  if (location.process.job != link.card.job) return;
  const auto askers = link.askers.extract(location.process.index);
  if (location.fate == control::Fate::lost) {
    link.losses.push_back(location);
    when_ranks_run_([this, location] { job_.send_all(location); });
  } else if (askers) {
    for (const HostId host : askers.mapped()) tell(host, location);
  }
}

void OtherJobs::close(Secret key, const std::string& cause) {
  const auto entry = links_.extract(key);
  const Link& link = entry.mapped();
  for (const auto& [index, ticket] : link.visits) {
    job_.answer({index, ticket}, {ErrorClass::port, {cause}});
  }
  const auto known = watched_.find(link.card.job);
  if (known == watched_.end() || known->second != key) return;
  watched_.erase(known);
  when_ranks_run_([this, card = link.card] { job_.send_all(control::JobLost{card}); });
  for (const auto& [index, hosts] : link.askers) {
    for (const HostId host : hosts) tell(host, loss_of({link.card.job, index}));
  }
}

}  // namespace shoal::runtime
