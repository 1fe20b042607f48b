// Frozen, as commands/protocol.hpp is: see docs/hangs.md.
#include <nlohmann/json.hpp>

#include "runtime/explain/explanation.hpp"

namespace shoal::runtime {
namespace {

using WhyJson = nlohmann::json;

template <class Value>
WhyJson null_unless(bool is_known, const Value& value) {
  return is_known ? WhyJson(value) : WhyJson();
}

WhyJson wait_fields(const Evidence& evidence, const control::Wait& wait) {
  constexpr std::array kinds{"receive", "send", "collective", "collective", "internal"};
  const bool has_peer = wait.peer != control::wildcard;
  return {{"kind", kinds.at(static_cast<std::size_t>(wait.kind))},
          {"communicator", null_unless(!wait.communicator.empty(), wait.communicator)},
          {"communicator_size", wait.id.size},
          {"peer", null_unless(has_peer && wait.process.job == evidence.job, wait.process.index)},
          {"peer_in_communicator", null_unless(has_peer, wait.peer)},
          {"tag", null_unless(!is_collective(wait) && wait.tag != control::wildcard, wait.tag)}};
}

WhyJson call_fields(const Explanation& explanation, const control::Testimony& testimony) {
  WhyJson waits = WhyJson::array(), stack = WhyJson::array();
  for (const auto& wait : testimony.waits) waits.push_back(wait_fields(explanation.evidence, wait));
  for (const SourcePlace& place : explanation.callers_of(testimony)) {
    stack.push_back({{"function", null_unless(!place.function.empty(), place.function)},
                     {"file", null_unless(!place.file.empty(), place.file)},
                     {"line", null_unless(!place.file.empty(), place.line)},
                     {"object", place.object}});
  }
  return {{"call", null_unless(!testimony.call.empty(), testimony.call)},
          {"polls", testimony.polls},
          {"waits", waits},
          {"waits_left_out", testimony.waits_left_out},
          {"stack", stack}};
}

}  // namespace

std::string why_line(const Explanation& explanation, bool all) {
  WhyJson findings = WhyJson::array(), groups = WhyJson::array(), ranks = WhyJson::array();
  for (const Finding& finding : explanation.findings) {
    findings.push_back({{"kind", finding.kind},
                        {"ranks", finding.ranks},
                        {"culprits", finding.culprits},
                        {"text", finding.words}});
  }
  for (const Explanation::Group& group : explanation.groups) {
    groups.push_back({{"ranks", group.ranks}, {"lines", group.lines}});
  }
  for (const auto& [index, rank] : explanation.evidence.ranks) {
    WhyJson calls = WhyJson::array();
    for (const auto& testimony : rank.testimonies)
      calls.push_back(call_fields(explanation, testimony));
    ranks.push_back(
        {{"rank", index}, {"host", rank.host}, {"state", activity_of(rank)}, {"calls", calls}});
  }
  const WhyJson result{{"type", "result"},
                       {"ok", true},
                       {"deadlocked", explanation.deadlocked},
                       {"lines", explanation.lines(all)},
                       {"findings", std::move(findings)},
                       {"groups", std::move(groups)},
                       {"ranks", std::move(ranks)}};
  return result.dump(-1, ' ', false, WhyJson::error_handler_t::replace) + '\n';
}

}  // namespace shoal::runtime
