#include "runtime/explain/crash_reports.hpp"

#include <sstream>

#include "base/text.hpp"
#include "runtime/io/child.hpp"

namespace shoal::runtime {
namespace {

// When many ranks crash in a job that goes on, the later ones are told without a stack.
constexpr std::size_t held_messages_max = 16;

std::string fault_text(const std::string& first_line) {
  unsigned signal = 0, unsigned_code = 0;
  std::uint64_t address = 0;
  std::istringstream(first_line) >> std::hex >> signal >> unsigned_code >> address;
  const int code = static_cast<int>(unsigned_code);
  const std::string name = signal_name(static_cast<int>(signal));
  if (code == SI_USER || code == SI_QUEUE) return name + " was sent to it";
  if (code == SI_TKILL) return name + " was raised";
  if (signal == SIGFPE && code == FPE_INTDIV) return name + " on an integer division by zero";
  if (signal == SIGBUS && code == BUS_ADRERR) {
    return text(
        "{} at address {:#x}, in a mapped file that is too short or whose file system "
        "(such as /dev/shm) is full",
        name, address);
  }
  const bool has_address = (signal == SIGSEGV || signal == SIGBUS) && code != SI_KERNEL;
  return has_address ? text("{} at address {:#x}", name, address) : name;
}

// A recursion is told once.
std::string stack_text(const std::vector<SourcePlace>& places) {
  std::string lines;
  for (std::size_t first = 0, end = 0; first < places.size(); first = end) {
    const std::string words = places[first].words();
    while (end < places.size() && places[end].words() == words) ++end;
    lines += text("\n    {} {}", first == 0 ? "in" : "from", words);
    if (end - first > 1) lines += text(", {} times", end - first);
  }
  return lines;
}

}  // namespace

void CrashReports::notice(const control::Report& report) {
  if (const auto* const crash = std::get_if<control::CrashOf>(&report)) {
    const std::string& record = crash->crash.record;
    records_[crash->index] = record.substr(0, record.find('\0'));
    return;
  }
  const auto* const exit = std::get_if<control::Exited>(&report);
  const auto* const vanishing = std::get_if<control::Vanished>(&report);
  if (!exit && !vanishing) return;
  auto entry = records_.extract(exit ? exit->index : vanishing->index);
  if (entry) at_hand_ = std::move(entry.mapped());
}

void CrashReports::tell(const std::string& message) {
  const std::optional<std::string> record = std::exchange(at_hand_, {});
  const bool has_stack = record && held_.size() < held_messages_max;
  Held& held = held_.emplace_back(Held{message, !has_stack});
  if (!has_stack) return print_ready();
  const std::size_t line_end = record->find('\n');
  held.message += "\n  " + fault_text(record->substr(0, line_end));
  control::Stack stack = record->substr(line_end + 1);
  SourcePlaces wanted;
  wanted.want(stack);
  finder_.find(std::move(wanted), [this, &held, stack](const SourcePlaces& places) {
    held.message += stack_text(places.of(stack));
    held.is_ready = true;
    print_ready();
    if (idle()) on_idle_();
  });
}

void CrashReports::print_ready() {
  while (!held_.empty() && held_.front().is_ready) {
    const std::string message = std::move(held_.front().message);
    held_.pop_front();
    print_(message);
  }
}

}  // namespace shoal::runtime
