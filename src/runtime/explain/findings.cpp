#include "runtime/explain/findings.hpp"

#include <algorithm>
#include <set>

#include "base/text.hpp"
#include "runtime/coordinator/roster.hpp"

namespace shoal::runtime {
namespace {

using control::NearMiss;
using control::Wait;
using RankNumbers = std::vector<std::uint32_t>;

constexpr std::size_t findings_of_a_kind_max = 8;
constexpr std::size_t cycle_ranks_shown_max = 12;
// A rank in a collective waits for all that are missing, but a cycle needs only one of them.
constexpr std::size_t absentees_followed_max = 4;

std::string with_verb(const RankNumbers& ranks, const char* singular, const char* plural) {
  return text("{} {}", rank_list(ranks), ranks.size() == 1 ? singular : plural);
}

std::string cycle_text(const RankNumbers& cycle) {
  if (cycle.size() == 1) return text("rank {} waits for itself", cycle[0]);
  std::string chain;
  for (std::size_t i = 0; i < cycle.size(); ++i) {
    if (i + 1 < cycle_ranks_shown_max || i + 1 == cycle.size()) {
      chain += text("{} -> ", cycle[i]);
    } else if (i + 1 == cycle_ranks_shown_max) {
      chain += "... -> ";
    }
  }
  return text("a cycle of {} ranks, each waiting for the next: {}{}", cycle.size(), chain,
              cycle[0]);
}

class Reasoning {
 public:
  explicit Reasoning(const Evidence& evidence) : evidence_(evidence) {
    find_stuck_ranks();
    for_each_stuck_wait(
        [&](std::uint32_t index, const Wait& wait) { note_near_miss(index, wait); });
    note_collectives();
    note_full_pools();
    note_cycles();
    note_gone_peers();
  }

  std::vector<Finding> findings;

 private:
  // One collective: its communicator, whether it blocks, and its number.
  using Meeting = std::tuple<control::CommunicatorId, bool, std::uint32_t>;
  struct Gathering {
    const Wait* wait = nullptr;
    std::map<std::string, RankNumbers> by_call;
  };

  static Meeting meeting_of(const Wait& wait) {
    return {wait.id, wait.kind == Wait::Kind::collective, wait.tag};
  }

  bool is_own_rank(const Wait& wait) const {
    return wait.peer != control::wildcard && wait.process.job == evidence_.job;
  }

  // It will never send again.
  const char* fate_of(std::uint32_t index) const {
    const auto entry = evidence_.ranks.find(index);
    if (entry == evidence_.ranks.end()) return "has left the job";
    const RankEvidence& rank = entry->second;
    if (rank.state == "finishing") return rank.is_still() ? "is in MPI_Finalize" : nullptr;
    return !rank.has_ended() ? nullptr : rank.state == "lost" ? "is lost" : "has finalized";
  }

  // Those that are still, and wait only for their like or for ranks that are gone.
  void find_stuck_ranks() {
    std::map<std::uint32_t, RankNumbers> waiters;
    RankNumbers free, waiting_for_anybody;
    for (const auto& [index, rank] : evidence_.ranks) {
      if (fate_of(index)) continue;
      if (!rank.is_still()) {
        free.push_back(index);
        continue;
      }
      stuck_.insert(index);
      bool is_vague = rank.testimonies.empty();
      for (const control::Testimony& testimony : rank.testimonies) {
        is_vague |= testimony.waits.empty() || testimony.waits_left_out > 0;
        for (const Wait& wait : testimony.waits) {
          is_vague |= !is_own_rank(wait);
          if (is_own_rank(wait)) waiters[wait.process.index].push_back(index);
        }
      }
      if (is_vague) waiting_for_anybody.push_back(index);
    }
    const auto set_free = [&](const RankNumbers& ranks) {
      for (const std::uint32_t index : ranks) {
        if (stuck_.erase(index)) free.push_back(index);
      }
    };
    // Such a frame could be for anybody.
    if (free.empty() && evidence_.frames_are_under_way()) stuck_.clear();
    if (!free.empty()) set_free(waiting_for_anybody);
    for (std::size_t next = 0; next < free.size(); ++next) set_free(waiters[free[next]]);
  }

  template <class Action>
  void for_each_stuck_wait(Action action) const {
    for (const std::uint32_t index : stuck_) {
      for (const control::Testimony& testimony : evidence_.ranks.at(index).testimonies) {
        for (const Wait& wait : testimony.waits) action(index, wait);
      }
    }
  }

  void add(Finding finding) {
    if (++counts_[finding.kind] <= findings_of_a_kind_max) findings.push_back(std::move(finding));
  }

  void note_near_miss(std::uint32_t index, const Wait& wait) {
    if (!wait.near_miss) return;
    const NearMiss& miss = *wait.near_miss;
    const std::string sender =
        is_own_rank(wait) ? text("rank {}", wait.process.index) : std::string("any rank");
    const std::string opening = text("rank {} waits for {} from {} on {}, but", index,
                                     tag_text(wait), sender, communicator_text(wait));
    const auto tell = [&](const char* kind, const std::string& difference) {
      add({kind, {index}, {miss.sender}, text("{} rank {} {}", opening, miss.sender, difference)});
    };
    switch (miss.difference) {
      case NearMiss::Difference::tag: return tell("wrong-tag", text("sent it tag {}", miss.tag));
      case NearMiss::Difference::source: return tell("wrong-source", "is the one that sent it");
      case NearMiss::Difference::communicator:
        return tell("wrong-communicator",
                    "sent it on " + (miss.communicator.empty() ? "another communicator"
                                                               : printable(miss.communicator)));
    }
  }

  RankNumbers absentees_from(const Meeting& meeting) {
    const auto& [id, blocks, number] = meeting;
    RankNumbers absentees;
    for (const auto& [index, attendance] : members_[id]) {
      const std::uint32_t started = blocks ? attendance->blocking : attendance->nonblocking;
      const std::uint32_t lead = (started - number - 1) % control::collective_numbers;
      if (lead >= control::collective_numbers / 2) absentees.push_back(index);
    }
    return absentees;
  }

  // These are told of a slow job too: the rank that is missing may be the one that hangs.
  void note_collectives() {
    std::map<Meeting, Gathering> meetings;
    for (const auto& [index, rank] : evidence_.ranks) {
      for (const control::Attendance& one : rank.attendance) members_[one.id].emplace(index, &one);
      if (!rank.after || !rank.after->asleep) continue;
      for (const control::Testimony& testimony : rank.testimonies) {
        for (const Wait& wait : testimony.waits) {
          if (!is_collective(wait)) continue;
          Gathering& gathering = meetings[meeting_of(wait)];
          gathering.wait = &wait;
          const bool blocks = wait.kind == Wait::Kind::collective;
          RankNumbers& ranks = gathering.by_call[blocks ? printable(testimony.call) : ""];
          if (ranks.empty() || ranks.back() != index) ranks.push_back(index);
        }
      }
    }
    for (const auto& [meeting, gathering] : meetings) note_meeting(meeting, gathering);
  }

  void note_meeting(const Meeting& meeting, const Gathering& gathering) {
    RankNumbers present;
    std::string calls;
    for (const auto& [call, ranks] : gathering.by_call) {
      present.insert(present.end(), ranks.begin(), ranks.end());
      calls +=
          text("{}{} {}", calls.empty() ? "" : ", but ", with_verb(ranks, "calls", "call"), call);
    }
    std::ranges::sort(present);
    const std::string comm = communicator_text(*gathering.wait);
    const bool is_stuck =
        std::ranges::all_of(present, [&](auto one) { return stuck_.contains(one); });
    const bool differs = gathering.by_call.size() > 1;
    if (differs && is_stuck) {
      add({"different-collectives",
           present,
           {},
           text("as collective number {} on {}, {}", std::get<2>(meeting) + 1, comm, calls)});
    }
    const RankNumbers absentees = absentees_from(meeting);
    if (differs || !absentees.empty()) explained_[meeting] = absentees;
    if (absentees.empty()) return;
    const std::string& call = gathering.by_call.begin()->first;
    const char* const fate = absentees.size() == 1 ? fate_of(absentees[0]) : nullptr;
    add({"missing", present, absentees,
         text("{} in {} on {}, which {} not called{}{}", with_verb(present, "waits", "wait"),
              differs || call.empty() ? "a collective" : call, comm,
              with_verb(absentees, "has", "have"), fate ? "; it " : "", fate ? fate : "")});
  }

  void note_full_pools() {
    RankNumbers full;
    for (const std::uint32_t index : stuck_) {
      if (evidence_.ranks.at(index).after->pool_full) full.push_back(index);
    }
    if (full.empty()) return;
    add({"pool-full",
         {},
         full,
         text("{} as many unmatched messages as SHOAL_RECV_POOL_MAX allows, so senders wait",
              with_verb(full, "holds", "hold"))});
  }

  // By a search in depth, without recursion. No two have a rank in common.
  void note_cycles() {
    std::map<std::uint32_t, RankNumbers> awaited;
    std::set<std::uint32_t> not_only_sending;
    for_each_stuck_wait([&](std::uint32_t index, const Wait& wait) {
      if (wait.kind != Wait::Kind::send) not_only_sending.insert(index);
      const auto known = is_collective(wait) ? explained_.find(meeting_of(wait)) : explained_.end();
      if (known != explained_.end()) {
        std::copy_n(known->second.begin(), std::min(known->second.size(), absentees_followed_max),
                    std::back_inserter(awaited[index]));
      } else if (is_own_rank(wait)) {
        awaited[index].push_back(wait.process.index);
      }
    });
    std::set<std::uint32_t> seen, on_path;
    for (const std::uint32_t start : stuck_) {
      RankNumbers path;
      const auto visit = [&](std::uint32_t index) {
        if (!seen.insert(index).second) return;
        path.push_back(index);
        on_path.insert(index);
      };
      for (visit(start); !path.empty();) {
        RankNumbers& others = awaited[path.back()];
        if (others.empty()) {
          on_path.erase(path.back());
          path.pop_back();
          continue;
        }
        const std::uint32_t next = others.back();
        others.pop_back();
        if (!on_path.contains(next)) {
          visit(next);
          continue;
        }
        note_cycle({std::ranges::find(path, next), path.end()}, not_only_sending);
        path.clear();
        on_path.clear();
      }
    }
  }

  void note_cycle(RankNumbers cycle, const std::set<std::uint32_t>& not_only_sending) {
    std::ranges::rotate(cycle, std::ranges::min_element(cycle));
    std::string words = cycle_text(cycle);
    if (std::ranges::none_of(cycle, [&](auto one) { return not_only_sending.contains(one); })) {
      words += "; all are sending, and a long or synchronous send waits for its receive";
    }
    add({"cycle", cycle, {}, words});
  }

  void note_gone_peers() {
    std::map<std::uint32_t, RankNumbers> waiters;
    for_each_stuck_wait([&](std::uint32_t index, const Wait& wait) {
      if (!is_own_rank(wait) || !fate_of(wait.process.index)) return;
      if (is_collective(wait) && explained_.contains(meeting_of(wait))) return;
      RankNumbers& ranks = waiters[wait.process.index];
      if (ranks.empty() || ranks.back() != index) ranks.push_back(index);
    });
    for (const auto& [peer, ranks] : waiters) {
      add({"gone",
           ranks,
           {peer},
           text("{} for rank {}, which {}", with_verb(ranks, "waits", "wait"), peer,
                fate_of(peer))});
    }
  }

  const Evidence& evidence_;
  std::set<std::uint32_t> stuck_;
  std::map<control::CommunicatorId, std::map<std::uint32_t, const control::Attendance*>> members_;
  std::map<Meeting, RankNumbers> explained_;  // with those that are missing
  std::map<std::string_view, std::size_t> counts_;
};

}  // namespace

std::vector<Finding> findings_from(const Evidence& evidence) {
  return Reasoning(evidence).findings;
}

std::string communicator_text(const Wait& wait) {
  if (wait.communicator.empty()) return text("an unnamed communicator of {}", wait.id.size);
  return printable(wait.communicator);
}

std::string tag_text(const Wait& wait) {
  return wait.tag == control::wildcard ? "any tag" : text("tag {}", wait.tag);
}

bool is_collective(const Wait& wait) {
  return wait.kind == Wait::Kind::collective || wait.kind == Wait::Kind::nonblocking_collective;
}

}  // namespace shoal::runtime
