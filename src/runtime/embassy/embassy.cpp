#include "runtime/embassy/embassy.hpp"

namespace shoal::runtime {

namespace port = control::port;

Embassy::Embassy(EventLoop& loop, Job& job, JobEffects& effects, const Settings& settings)
    : loop_(loop),
      job_(job),
      network_(settings.netmask),
      connect_timeout_s_(settings.connect_timeout_s),
      ports_([this](const auto& waiter, auto outcome) { answer(waiter, std::move(outcome)); }),
      names_(settings.name_folder, [&effects](const auto& words) { effects.tell_user(words); }),
      others_(loop, job, effects, [this](Callback tell) { when_ranks_run(std::move(tell)); }),
      deadline_(loop) {}

// The job's own ports are found by their tokens, so their old names stay good within it. Other jobs
// need the new door's.
void Embassy::restore(const SavedPorts& saved) {
  for (const auto& [token, owner] : saved.open) ports_.open(token, owner);
  for (auto [service, name] : saved.names) {
    try {
      name = to_string({own_card(), own_token(name)});
    } catch (const Error&) {
      // A program may publish any string.
    }
    names_.publish(service, name);
  }
}

// A checkpoint must show both roots paired, or neither.
void Embassy::when_ranks_run(Callback work) {
  held_.push_back(std::move(work));
  advance();
}

void Embassy::advance() {
  while (!held_.empty() && !job_.ranks_stand()) {
    const Callback work = std::move(held_.front());
    held_.pop_front();
    work();
  }
}

bool Embassy::handle(HostId host, const control::Report& report) {
  const auto* const lookup = std::get_if<control::Lookup>(&report);
  const auto* const petitioned = std::get_if<control::Petitioned>(&report);
  const auto* const request =
      petitioned ? std::get_if<control::PortRequest>(&petitioned->petition.wish) : nullptr;
  if (const auto* const watch = std::get_if<control::Watch>(&report)) {
    try {
      others_.watch(watch->card, host);
    } catch (const Error&) {
      when_ranks_run([this, card = watch->card] { job_.send_all(control::JobLost{card}); });
    }
  } else if (lookup && lookup->process.job != job_.roster().job) {
    others_.look_up(lookup->process, host);
  } else if (request) {
    const Petitioner petitioner{petitioned->index, petitioned->petition.ticket};
    when_ranks_run([this, petitioner, wish = *request] { serve(petitioner, wish); });
  } else {
    return false;
  }
  return true;
}

// It is told from within the job, which it must not call back.
void Embassy::rank_gone(std::uint32_t index) {
  held_.emplace_back([this, index] { ports_.rank_gone(index); });
}

// The ranks' requests.

void Embassy::serve(const Petitioner& petitioner, const control::PortRequest& request) try {
  std::visit([&](const auto& what) { grant(petitioner, what); }, request);
} catch (const Error& error) {
  job_.answer(petitioner, {error.error_class(), {error.what()}});
}

void Embassy::grant(const Petitioner& petitioner, const port::Open&) {
  const PortName name{own_card(), random_number()};
  ports_.open(name.token, petitioner.index);
  job_.answer(petitioner, {.words = to_string(name)});
}

void Embassy::grant(const Petitioner& petitioner, const port::Close& request) {
  ports_.close(own_token(request.name));
  job_.answer(petitioner, {});
}

void Embassy::grant(const Petitioner& petitioner, const port::Accept& request) {
  Ports::Waiter waiter = waiter_for(petitioner, request.timeout_s);
  waiter.context = request.context;
  ports_.accept(own_token(request.name), std::move(waiter));
  watch_deadlines();
}

void Embassy::grant(const Petitioner& petitioner, const port::Connect& request) {
  const PortName name = parse_port_name(request.name);
  const std::uint32_t timeout_s = request.timeout_s.value_or(connect_timeout_s_);
  if (name.card.job != job_.roster().job) {
    return others_.visit(name.card,
                         {own_card(), petitioner.index, petitioner.ticket, name.token, timeout_s});
  }
  ports_.connect(name.token, waiter_for(petitioner, timeout_s));
  watch_deadlines();
}

void Embassy::grant(const Petitioner& petitioner, const port::Publish& request) {
  names_.publish(request.service, request.name);
  job_.answer(petitioner, {});
}

void Embassy::grant(const Petitioner& petitioner, const port::Unpublish& request) {
  names_.unpublish(request.service);
  job_.answer(petitioner, {});
}

void Embassy::grant(const Petitioner& petitioner, const port::Find& request) {
  job_.answer(petitioner, {.words = names_.find(request.service)});
}

std::uint64_t Embassy::own_token(const std::string& name) const {
  const PortName port = parse_port_name(name);
  if (port.card.job != job_.roster().job) fail(ErrorClass::port, "the port is another job's");
  return port.token;
}

Ports::Waiter Embassy::waiter_for(const Petitioner& petitioner, std::uint32_t timeout_s) const {
  return {{job_.roster().job, petitioner.index}, petitioner.ticket, timeout_s, Clock::now()};
}

void Embassy::answer(const Ports::Waiter& waiter, control::Outcome outcome) {
  if (outcome.meeting && !outcome.meeting->cards.empty()) {
    outcome.meeting->cards.push_back(own_card());
  }
  if (waiter.visitor == 0) return job_.answer({waiter.process.index, waiter.ticket}, outcome);
  const auto visitor = visitors_.find(waiter.visitor);
  if (visitor == visitors_.end()) return;
  visitor->second.connection->send(
      encode(ToVisitor{control::VerdictFor{waiter.process.index, {waiter.ticket, outcome}}}));
}

void Embassy::watch_deadlines() {
  const Instant next = ports_.expire(Clock::now());
  if (next == Instant::max()) return deadline_.cancel();
  deadline_.set(next - Clock::now(), [this] { when_ranks_run([this] { watch_deadlines(); }); });
}

// Visitors.

const control::JobCard& Embassy::own_card() {
  if (card_) return *card_;
  const auto key = random_token<Secret>();
  control::Summons way_in =
      door_.emplace(loop_, key, network_, [this](HostId, Fd socket) { let_in(std::move(socket)); })
          .summons({});
  way_in.addresses.resize(std::min(way_in.addresses.size(), port_addresses_max));
  return card_.emplace(control::JobCard{job_.roster().job, key, way_in.addresses, way_in.port});
}

void Embassy::let_in(Fd socket) {
  if (visitors_.size() == visitors_max) return;
  const std::uint64_t number = ++last_visitor_;
  Connection& connection = visitors_[number].connection.emplace(
      loop_, std::move(socket),
      [this, number](std::span<const std::uint8_t> body) { receive(number, body); },
      [this, number] { see_off(number); });
  for (const control::Location& loss : job_.losses()) connection.send(encode(ToVisitor{loss}));
}

void Embassy::receive(std::uint64_t visitor, std::span<const std::uint8_t> body) {
  FromVisitor message;
  try {
    message = decode_from_visitor(body);
  } catch (const Error&) {
    return see_off(visitor);
  }
  if (const auto* const visit = std::get_if<Visit>(&message)) {
    return when_ranks_run([this, visitor, visit = *visit] { receive(visitor, visit); });
  }
  const std::uint32_t index = std::get<control::Lookup>(message).process.index;
  if (index >= job_.roster().ranks.size()) return see_off(visitor);
  visitors_.at(visitor).wanted.insert(index);
  job_.look_up(index, abroad);
}

void Embassy::receive(std::uint64_t visitor, const Visit& visit) {
  if (!visitors_.contains(visitor)) return;
  const Ports::Waiter waiter{{visit.card.job, visit.index},
                             visit.ticket,
                             visit.timeout_s,
                             Clock::now(),
                             0,
                             visitor,
                             visit.card};
  try {
    ports_.connect(visit.token, waiter);
    watch_deadlines();
  } catch (const Error& error) {
    answer(waiter, {error.error_class(), {error.what()}});
  }
}

void Embassy::see_off(std::uint64_t visitor) {
  visitors_.erase(visitor);
  ports_.visitor_gone(visitor);
}

void Embassy::tell_visitors(const control::Location& location) {
  for (auto& [number, visitor] : visitors_) {
    if (visitor.wanted.erase(location.process.index) || location.fate == control::Fate::lost) {
      visitor.connection->send(encode(ToVisitor{location}));
    }
  }
}

}  // namespace shoal::runtime
