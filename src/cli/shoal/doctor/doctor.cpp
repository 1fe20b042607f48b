// `shoal doctor`.
#include <array>
#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "base/words.hpp"
#include "cli/shoal/commands.hpp"
#include "cli/shoal/doctor/checks.hpp"
#include "cli/shoal/output.hpp"

namespace shoal::cli {
namespace {

const char* verdict_name(Diagnosis::Verdict verdict) {
  constexpr std::array names{"ok", "limited", "lacking", "broken"};
  return names.at(static_cast<std::size_t>(verdict));
}

// In lines that fit a terminal, of which the first begins with `label`.
std::string paragraph(const std::string& label, const std::string& words) {
  constexpr std::size_t margin = 23;
  constexpr std::size_t width = 80;
  std::string lines;
  std::string line = text("{:{}}", label, margin - 1);
  for (const std::string& word : split(shown(words), " ")) {
    if (line.size() >= margin && line.size() + 1 + word.size() > width) {
      lines += std::exchange(line, std::string(margin - 1, ' ')) + '\n';
    }
    line += ' ' + word;
  }
  return lines + line + '\n';
}

}  // namespace

void show_diagnoses(const Invocation& invocation) {
  nlohmann::json checks;
  std::string lines;
  std::vector<std::string> faults;
  for (const auto& [feature, verdict, finding, remedy] : examine_host()) {
    checks.push_back({{"feature", feature},
                      {"verdict", verdict_name(verdict)},
                      {"finding", finding},
                      {"remedy", remedy.empty() ? nlohmann::json() : nlohmann::json(remedy)}});
    lines += paragraph(text("{:14}{}", feature, verdict_name(verdict)), finding);
    if (!remedy.empty()) lines += paragraph("", remedy);
    if (verdict == Diagnosis::Verdict::broken) faults.push_back(text("{}. {}", finding, remedy));
  }
  if (!invocation.json) print(lines);
  if (!faults.empty()) {
    throw Failure("failed",
                  invocation.json ? faults : std::vector<std::string>{"no job can run here"});
  }
  if (invocation.json) print_success(invocation, {{"checks", checks}});
}

}  // namespace shoal::cli
