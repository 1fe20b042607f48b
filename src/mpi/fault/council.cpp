#include "mpi/fault/council.hpp"

#include "control/archive.hpp"
#include "mpi/fault/membership.hpp"
#include "mpi/rma/windows.hpp"

namespace shoal::mpi {

static void fields(control::Archive& archive, Tally::Entry& entry) {
  Card& card = entry.card;
  archive(entry.place, card.context, card.host, card.crowded, card.serial);
}

static void fields(control::Archive& archive, Tally& tally) {
  archive(tally.flags, tally.gone, tally.acknowledged, tally.cards, tally.oldest_open_round);
}

static void fields(control::Archive& archive, Note& note) {
  archive.choice(note.kind, Note::Kind::decision);
  archive(note.round, note.tally);
}

namespace {

// A freed communicator's seat stays until seats for this many members have been made since.
constexpr std::size_t members_between_clearings = 1 << 17;
constexpr std::size_t seat_overhead_members = 64;

engine::ContextId block_of(const Communicator& comm) {
  return comm.receive_context(Traffic::point_to_point);
}

struct SeatRecord {
  std::uint64_t next_round = 0;
  std::vector<Note> decisions;
  bool revoked = false;
};

void fields(control::Archive& archive, SeatRecord& record) {
  archive(record.next_round, record.decisions, record.revoked);
}

}  // namespace

struct Council::Letter {
  friend void fields(control::Archive& archive, Letter& letter) {
    archive(letter.to_block, letter.from_block, letter.note);
  }

  engine::ContextId to_block = 0;
  engine::ContextId from_block = 0;
  Note note;
  ProcessId from = {};  // as the engine tells it
};

class Council::Seat final : Circle::Effects {
 public:
  Seat(Council& council, const Communicator& comm)
      : members(comm), circle(members.own_place(), members.size(), *this), council_(council) {
    for (Place place = 0; place < members.size(); ++place) {
      const bool is_local = comm.is_inter() && members.side_of(place) == members.own_side();
      const Communicator& side = is_local ? comm.local_side() : comm;
      blocks_.push_back(side.send_context(members.rank_of(place), Traffic::point_to_point) -
                        (is_local ? local_side_offset : 0));
    }
  }

  void hear(Letter letter) {
    if (const auto from = members.place_of(letter.from)) circle.hear(*from, std::move(letter.note));
  }
  void lose(ProcessId process) {
    if (const auto place = members.place_of(process)) circle.lose(*place);
  }

  const Membership members;
  Circle circle;
  std::map<std::uint64_t, OnDecision> awaited;
  bool is_deserted = false;  // at the last clearing

 private:
  engine::ContextId own_block() const { return blocks_[members.own_place()]; }

  void send(Place to, const Note& note) override {
    council_.instance_.engine.send_note(members[to],
                                        control::to_body(Letter{blocks_[to], own_block(), note}));
  }
  void revoked() override { council_.close(own_block()); }
  void decided(std::uint64_t round, const Tally& decision) override {
    if (const auto waiter = awaited.extract(round)) waiter.mapped()(decision);
  }

  Council& council_;
  std::vector<engine::ContextId> blocks_;
};

Council::Council(Instance& instance) : instance_(instance) {
  instance.engine.listen_for_news(this);
}
Council::~Council() { instance_.engine.listen_for_news(nullptr); }

void Council::admit(Communicator& comm) {
  const engine::ContextId block = block_of(comm);
  seats_.erase(block);
  // Whoever told this member may have died before telling the next.
  if (instance_.contexts->is_retired(block)) revoke(comm);
  if (!has_seen_loss_) return;
  for (const ProcessId process : instance_.engine.lost_peers()) comm.note_loss(process);
}

void Council::revoke(Communicator& comm) {
  seat_of(comm).circle.revoke();
  instance_.engine.flush();
}

void Council::vote(Communicator& comm, Tally own, OnDecision on_decision) {
  Seat& seat = seat_of(comm);
  seat.awaited[seat.circle.minutes.next_round] = std::move(on_decision);
  seat.circle.vote(std::move(own));
  instance_.engine.flush();
}

// News.

void Council::note_came(ProcessId from, std::span<const std::uint8_t> note) {
  auto letter = control::from_body<Letter>(note);
  letter.from = from;
  if (const auto seat = seats_.find(letter.to_block); seat != seats_.end()) {
    seat->second->hear(std::move(letter));
  } else if (const Communicator* const comm = find_ready(letter.to_block)) {
    seat_of(*comm).hear(std::move(letter));
  } else if (letter.note.kind == Note::Kind::revoke) {
    close(letter.to_block);
    instance_.engine.send_note(
        from, control::to_body(Letter{letter.from_block, letter.to_block, {Note::Kind::pass}}));
  } else if (letter.note.kind == Note::Kind::vote && instance_.contexts->is_live(letter.to_block)) {
    early_votes_[letter.to_block].push_back(std::move(letter));
  }
  instance_.engine.flush();
}

void Council::peer_gone(ProcessId peer, bool lost) {
  if (lost) {
    has_seen_loss_ = true;
    for (Communicator& comm : instance_.communicators) {
      if (comm.is_ready()) comm.note_loss(peer);
    }
    instance_.windows->note_loss();
  }
  for (const auto& [block, seat] : seats_) seat->lose(peer);
  if (!seats_.empty()) instance_.engine.flush();
}

void Council::job_gone(std::uint32_t job) {
  std::set<ProcessId> members;
  for (const Communicator& comm : instance_.communicators) {
    if (comm.is_within_job()) continue;
    for (const Group* group : {&comm.group(), &comm.remote_group()}) {
      for (const ProcessId member : group->members()) {
        if (member.job == job) members.insert(member);
      }
    }
  }
  for (const ProcessId member : members) peer_gone(member, !instance_.engine.has_finalized(member));
}

// Seats.

Council::Seat& Council::seat_of(const Communicator& comm) {
  const engine::ContextId block = block_of(comm);
  if (const auto known = seats_.find(block); known != seats_.end()) return *known->second;
  if (members_since_clearing_ > members_between_clearings) clear_away_seats();
  Seat& seat = *(seats_[block] = std::make_unique<Seat>(*this, comm));
  members_since_clearing_ += seat.members.size() + seat_overhead_members;
  if (auto votes = early_votes_.extract(block)) {
    for (Letter& letter : votes.mapped()) seat.hear(std::move(letter));
  }
  for (const ProcessId process : comm.lost_members()) seat.lose(process);
  return seat;
}

void Council::clear_away_seats() {
  members_since_clearing_ = 0;
  std::erase_if(seats_, [](const auto& entry) { return entry.second->is_deserted; });
  for (const auto& [block, seat] : seats_) seat->is_deserted = !instance_.contexts->is_live(block);
  std::erase_if(early_votes_,
                [&](const auto& entry) { return !instance_.contexts->is_live(entry.first); });
}

Communicator* Council::find_ready(engine::ContextId block) const {
  for (Communicator& comm : instance_.communicators) {
    if (block_of(comm) == block) return comm.is_ready() ? &comm : nullptr;
  }
  return nullptr;
}

// Also for a communicator that is freed or not yet ready, since peers may be sending to it.
void Council::close(engine::ContextId block) {
  instance_.contexts->retire(block);
  if (Communicator* const comm = find_ready(block)) comm->revoke_here();
  instance_.engine.close({block, block == 0 ? meeting_context : context_block});
}

// Being replaced.

bool Council::is_in_session() const {
  const auto is_open = [](const auto& entry) { return entry.second->circle.has_open_rounds(); };
  // Early votes wait until their communicator gets a seat, and are not sent again.
  const auto is_live = [&](const auto& entry) { return instance_.contexts->is_live(entry.first); };
  return std::ranges::any_of(seats_, is_open) || std::ranges::any_of(early_votes_, is_live);
}

std::string Council::bequeath(const Communicator& comm) const {
  const auto seat = seats_.find(block_of(comm));
  if (seat == seats_.end() && !comm.is_revoked()) return {};
  SeatRecord record{0, {}, comm.is_revoked()};
  if (seat != seats_.end()) {
    const Circle::Minutes& minutes = seat->second->circle.minutes;
    record.next_round = minutes.next_round;
    for (const auto& [round, tally] : minutes.decisions) {
      record.decisions.push_back({Note::Kind::decision, round, tally});
    }
  }
  std::string row;
  control::append_record(row, record);
  return row;
}

void Council::inherit(Communicator& comm, std::string_view record) {
  if (record.empty()) return;
  auto [next_round, decisions, revoked] = control::take_record<SeatRecord>(record);
  Circle::Minutes& minutes = seat_of(comm).circle.minutes;
  minutes.next_round = next_round;
  for (Note& note : decisions) minutes.decisions[note.round] = std::move(note.tally);
  if (revoked) close(block_of(comm));
}

}  // namespace shoal::mpi
