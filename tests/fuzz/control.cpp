// The messages between ranks, daemons, deputies and coordinators, and the requests of `shoal`.
#include "control/deputy_messages.hpp"
#include "runtime/commands/protocol.hpp"
#include "runtime/embassy/messages.hpp"
#include "runtime/host_plan.hpp"
#include "targets.hpp"

namespace shoal::fuzz {
namespace {

using Frame32 = std::vector<std::uint8_t>;

Input body_of(const Frame32& frame) { return Input(frame).subspan(sizeof(std::uint32_t)); }

// What was read can be written, and then reads the same.
template <auto decode>
void read_twice(Input input) {
  using control::encode, runtime::encode;
  const Frame32 once = encode(decode(input));
  try {
    require(encode(decode(body_of(once))) == once);
  } catch (const Error&) {
    require(false);
  }
}

constexpr std::array<void (*)(Input), 11> decoders{
    read_twice<control::decode_from_rank>,
    read_twice<control::decode_to_rank>,
    read_twice<control::decode_from_daemon>,
    read_twice<control::decode_to_daemon>,
    read_twice<control::decode_summons>,
    read_twice<runtime::decode_from_visitor>,
    read_twice<runtime::decode_to_visitor>,
    read_twice<control::decode_from_deputy>,
    [](Input input) { control::decode_to_deputy(input); },
    [](Input input) { runtime::decode_host_plan(input); },
    [](Input input) { runtime::decode_cohort(input); }};

void feed_message(Input input) {
  const auto decode = decoders[take_byte(input) % decoders.size()];
  decode(input);
}

// One of each kind, so that a new kind needs no line here.
template <class... Kinds>
std::vector<std::variant<Kinds...>> each_kind(const std::variant<Kinds...>& /*of*/) {
  return {Kinds{}...};
}

Seeds message_seeds() {
  using namespace control;
  Seeds seeds;
  const auto add = [&](char parser, const Frame32& frame) {
    seeds.push_back(seed_for(parser, body_of(frame)));
  };
  for (const FromRank& message : each_kind(FromRank{})) add(0, encode(message));
  for (const ToRank& message : each_kind(ToRank{})) add(1, encode(message));
  for (const Report& report : each_kind(Report{})) add(2, encode(FromDaemon{{}, report}));
  for (const Order& order : each_kind(Order{})) add(3, encode(ToDaemon{{}, order}));
  for (const auto& what : each_kind(Step{}.what)) add(1, encode(ToRank{Step{1, what}}));
  for (const Request& wish : each_kind(Request{})) add(0, encode(FromRank{Petition{1, wish}}));
  add(4, encode(Summons{{}, {}, {1, 2}}));
  for (const auto& message : each_kind(runtime::FromVisitor{})) add(5, runtime::encode(message));
  for (const auto& message : each_kind(runtime::ToVisitor{})) add(6, runtime::encode(message));
  add(7, encode(LauncherEnded{}));
  for (const ToDeputy& message : each_kind(ToDeputy{})) add(8, encode_to_deputy(message));
  runtime::HostPlan plan;
  plan.placement = {{HostId{0}, 2}, {HostId{1}, 2}};
  plan.applications.resize(1);
  plan.environment = {{"A", "b"}};
  seeds.push_back(seed_for(9, runtime::encode(plan)));
  seeds.push_back(seed_for(10, runtime::encode(runtime::Cohort{})));
  return seeds;
}

void feed_request(Input input) {
  runtime::decode_lender_word(as_text(input));
  const runtime::Command request = runtime::decode_command(as_text(input), 64);
  if (const auto* const rejection = std::get_if<runtime::Rejection>(&request)) {
    const std::string line = runtime::rejection_line(*rejection);
    require(line.find('\n') == line.size() - 1);
    throw Error(ErrorClass::arg, line);
  }
}

Seeds request_seeds() {
  return {R"({"protocol":1,"command":"events","follow":true,"type":"ended","ticket":1,"cause":""})",
          R"({"command":"notify","tag":-4,"data_hex":"00ff"})",
          R"({"command":"move","ranks":"0-3,8","host":"b","dry_run":false})",
          R"({"command":"checkpoint","folder_hex":"2f61","stop":true})",
          R"({"command":"resize","size":4,"timeout_s":9})",
          R"({"command":"replace","rank":1,"program_hex":"61006200","folder_hex":"2f"})",
          R"({"command":"lend","hosts":"a:2,b","manager":"slurm","id":"7"})"};
}

}  // namespace

const Target control_messages{"control", feed_message, message_seeds};
const Target command{"command", feed_request, request_seeds};

}  // namespace shoal::fuzz
