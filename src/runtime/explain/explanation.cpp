#include "runtime/explain/explanation.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "base/words.hpp"
#include "runtime/coordinator/roster.hpp"

namespace shoal::runtime {
namespace {

using control::Hope;
using control::Wait;
using Lines = std::vector<std::string>;

constexpr std::size_t groups_shown_max = 24;
constexpr std::size_t callers_shown_max = 4;
constexpr std::size_t waits_shown_max = 6;

// Ranks are alike if they have the same peers, or else peers at the same distances.
enum class Peers { hidden, named, relative };

std::string peer_text(const Evidence& evidence, const Wait& wait, Peers peers) {
  if (wait.peer == control::wildcard) return "any rank";
  if (peers == Peers::hidden) return "?";
  if (wait.process.job != evidence.job) return text("rank {} of another job", wait.process.index);
  if (peers == Peers::relative) {
    const std::int64_t size = std::max<std::int64_t>(wait.id.size, 1);
    const std::int64_t ahead = ((std::int64_t{wait.peer} - wait.own_rank) % size + size) % size;
    return text("rank{:+}", 2 * ahead > size ? ahead - size : ahead);
  }
  if (std::cmp_equal(wait.peer, wait.process.index)) return text("rank {}", wait.peer);
  return text("rank {} ({} in the communicator)", wait.process.index, wait.peer);
}

std::string wait_text(const Evidence& evidence, const Wait& wait, Peers peers) {
  const std::string comm = communicator_text(wait);
  if (wait.kind == Wait::Kind::collective) return "on " + comm;
  if (wait.kind == Wait::Kind::nonblocking_collective) return "for a collective on " + comm;
  const std::string peer = peer_text(evidence, wait, peers);
  if (wait.kind == Wait::Kind::internal) return "for " + peer;
  std::string words =
      text("to {} {}, {}, on {}", wait.kind == Wait::Kind::send ? "send to" : "receive from", peer,
           tag_text(wait), comm);
  if (wait.near_miss && wait.near_miss->difference == control::NearMiss::Difference::tag) {
    words += text(" (tag {} has come)", wait.near_miss->tag);
  }
  return words;
}

class Describer {
 public:
  explicit Describer(const Explanation& explanation) : explanation_(explanation) {}

  Lines describe(const RankEvidence& rank, Peers peers) {
    std::vector<Lines> threads;
    threads.reserve(rank.testimonies.size());
    for (const control::Testimony& one : rank.testimonies) threads.push_back(describe(one, peers));
    std::ranges::sort(threads);
    threads.erase(std::unique(threads.begin(), threads.end()), threads.end());
    Lines lines;
    for (const Lines& thread : threads) lines.insert(lines.end(), thread.begin(), thread.end());
    if (!lines.empty()) return lines;
    const std::string activity = activity_of(rank);
    return {activity == "running"    ? "running, and not waiting in MPI"
            : activity == "waiting"  ? "waiting in MPI"
            : activity == "silent"   ? "no answer: stopped, in a debugger, or out of reach"
            : activity == "starting" ? "not yet in MPI_Init"
                                     : activity};
  }

 private:
  Lines describe(const control::Testimony& testimony, Peers peers) {
    Lines waits;
    for (const Wait& wait : testimony.waits) {
      std::string words = wait_text(explanation_.evidence, wait, peers);
      if (std::ranges::count(waits, words) == 0) waits.push_back(std::move(words));
    }
    const bool has_more =
        waits.size() > waits_shown_max ||
        (testimony.waits_left_out > 0 && !std::ranges::all_of(testimony.waits, is_collective));
    waits.resize(std::min(waits.size(), waits_shown_max));
    if (has_more) waits.emplace_back("and more");
    Lines lines{text("{} in {}", testimony.polls ? "polling" : "waiting",
                     testimony.call.empty() ? "MPI" : printable(testimony.call))};
    if (waits.size() == 1) {
      lines[0] += ' ' + waits[0];
    } else {
      for (const std::string& words : waits) lines.push_back("  " + words);
    }
    const Lines& callers = callers_of(testimony);
    lines.insert(lines.end(), callers.begin(), callers.end());
    return lines;
  }

  const Lines& callers_of(const control::Testimony& testimony) {
    const auto [entry, is_new] = callers_.try_emplace(testimony.stack);
    Lines& lines = entry->second;
    if (!is_new) return lines;
    for (const SourcePlace& place : explanation_.callers_of(testimony)) {
      if (lines.size() == callers_shown_max) break;
      lines.push_back(text("  {} {}", lines.empty() ? "at" : "from", place.words()));
    }
    return lines;
  }

  const Explanation& explanation_;
  std::map<control::Stack, Lines> callers_;
};

std::vector<Explanation::Group> group_ranks(const Explanation& explanation) {
  using Partition = std::map<Lines, std::vector<std::uint32_t>>;
  Describer describer(explanation);
  const auto& ranks = explanation.evidence.ranks;
  const auto divide = [&](const std::vector<std::uint32_t>& indices, Peers peers) {
    Partition parts;
    for (const auto index : indices)
      parts[describer.describe(ranks.at(index), peers)].push_back(index);
    return parts;
  };
  std::vector<std::uint32_t> all;
  all.reserve(ranks.size());
  for (const auto& [index, rank] : ranks) all.push_back(index);

  std::vector<Explanation::Group> groups;
  for (const auto& [outline, similar] : divide(all, Peers::hidden)) {
    const Partition named = divide(similar, Peers::named);
    const Partition relative = divide(similar, Peers::relative);
    for (const auto& [lines, alike] : relative.size() < named.size() ? relative : named) {
      const bool is_alone = alike.size() == 1;
      groups.push_back(
          {alike, is_alone ? describer.describe(ranks.at(alike[0]), Peers::named) : lines});
    }
  }
  std::ranges::sort(groups, {}, [](const Explanation::Group& group) { return group.ranks[0]; });
  return groups;
}

// Why it is not certain, the weightiest reason first.
std::string doubt_about(const Evidence& evidence) {
  if (!evidence.disturbance.empty()) return "it " + evidence.disturbance;
  struct Reason {
    const char* one;
    const char* several;
    std::vector<std::uint32_t> ranks = {};
  };
  enum { running, polling, silent, threads, other_job, coordinator, transfer };
  std::array<Reason, 7> reasons{
      {{"is running", "are running"},
       {"polls, and may give up", "poll, and may give up"},
       {"does not answer", "do not answer"},
       {"has other threads, which may yet call MPI", "have other threads, which may yet call MPI"},
       {"is connected to another job", "are connected to another job"},
       {"waits for mpiexec", "wait for mpiexec"},
       {"is sending or receiving", "are sending or receiving"}}};
  for (const auto& [index, rank] : evidence.ranks) {
    if (rank.has_ended() || rank.is_still()) continue;
    const std::string activity = activity_of(rank);
    const Hope hope = rank.after && rank.after->asleep ? rank.after->hope : Hope::none;
    const auto reason = activity == "silent"        ? silent
                        : activity == "polling"     ? polling
                        : hope == Hope::threads     ? threads
                        : hope == Hope::other_job   ? other_job
                        : hope == Hope::coordinator ? coordinator
                        : hope == Hope::transfer    ? transfer
                                                    : running;
    reasons[reason].ranks.push_back(index);
  }
  for (const auto& [one, several, ranks] : reasons) {
    if (!ranks.empty()) return text("{} {}", rank_list(ranks), ranks.size() == 1 ? one : several);
  }
  return evidence.frames_are_under_way() ? "messages are on their way between its ranks"
                                         : "its ranks are ending";
}

// Shoal's Fortran library stands between the program and the C function.
bool is_wrapper(const SourcePlace& place) {
  const std::string name = lower_case(place.function);
  return place.object.find("/libmpi") != std::string::npos &&
         (name.empty() || name.starts_with("mpi") || name.starts_with("pmpi") ||
          name.find("shoal::") != std::string::npos);
}

}  // namespace

Explanation::Explanation(Evidence its_evidence, SourcePlaces its_places)
    : evidence(std::move(its_evidence)), places(std::move(its_places)) {
  verdict = deadlocked ? "the job is deadlocked: every rank waits, and no message is on its way"
                       : "the job may yet go on: " + doubt_about(evidence);
  groups = group_ranks(*this);
}

std::vector<SourcePlace> Explanation::callers_of(const control::Testimony& testimony) const {
  std::vector<SourcePlace> callers = places.of(testimony.stack);
  callers.erase(callers.begin(), std::ranges::find_if_not(callers, is_wrapper));
  return callers;
}

Lines Explanation::lines(bool all) const {
  Lines result{verdict};
  for (const Finding& finding : findings) result.push_back("  " + finding.words);
  // The small groups are the telling ones, but the largest says what is usual.
  std::vector<const Group*> shown;
  shown.reserve(groups.size());
  for (const Group& group : groups) shown.push_back(&group);
  if (!all && shown.size() > groups_shown_max) {
    std::ranges::stable_sort(shown, {}, [](const Group* group) { return group->ranks.size(); });
    shown.erase(shown.begin() + groups_shown_max - 1, shown.end() - 1);
    std::ranges::sort(shown);
  }
  for (const Group* const group : shown) {
    const std::string& host = evidence.ranks.at(group->ranks[0]).host;
    const bool share_host = std::ranges::all_of(
        group->ranks, [&](std::uint32_t index) { return evidence.ranks.at(index).host == host; });
    result.push_back(text("  {}{}{}: {}", rank_list(group->ranks), share_host ? " on " : "",
                          share_host ? printable(host) : "", group->lines.at(0)));
    for (std::size_t i = 1; i < group->lines.size(); ++i)
      result.push_back("    " + group->lines[i]);
  }
  if (shown.size() < groups.size()) {
    result.push_back(
        text("  and {} more groups, which `shoal why --all` lists", groups.size() - shown.size()));
  }
  return result;
}

std::string Explanation::words() const {
  std::string joined;
  for (const std::string& line : lines(false)) joined += (joined.empty() ? "" : "\n") + line;
  return joined;
}

std::string activity_of(const RankEvidence& rank) {
  if (rank.state != "running" && rank.state != "finishing") return rank.state;
  if (!rank.after) return "silent";
  if (rank.testimonies.empty()) return rank.after->asleep ? "waiting" : "running";
  return std::ranges::all_of(rank.testimonies, &control::Testimony::polls) ? "polling" : "waiting";
}

}  // namespace shoal::runtime
