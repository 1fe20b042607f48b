#include "cli/config_file.hpp"

#include <optional>
#include <utility>

#include "base/error.hpp"
#include "runtime/text_file.hpp"

namespace shoal::cli {
namespace {

constexpr std::size_t words_max = 1 << 20;

// Returns whether the line ends in a backslash, and so goes on.
bool append_words(std::string_view line, Words& words) {
  std::optional<std::string> word;
  const auto finish_word = [&] {
    if (word) words.push_back(*std::exchange(word, std::nullopt));
    if (words.size() > words_max) fail(ErrorClass::arg, "there are more than {} words", words_max);
  };
  char quote = 0;
  bool escaped = false;
  for (const char letter : line) {
    const bool is_plain = !quote && !escaped;
    if (letter == '\0') fail(ErrorClass::arg, "this is not text");
    if (is_plain && letter == '#' && !word) break;
    if (is_plain && (letter == ' ' || letter == '\t')) {
      finish_word();
    } else if (!escaped && letter == '\\' && quote != '\'') {
      escaped = true;
    } else {
      if (!word) word.emplace();
      if (is_plain && (letter == '"' || letter == '\'')) {
        quote = letter;
      } else if (!escaped && letter == quote) {
        quote = 0;
      } else {
        if (escaped && quote && letter != '"' && letter != '\\') *word += '\\';
        *word += letter;
      }
      escaped = false;
    }
  }
  if (quote) fail(ErrorClass::arg, "the quote {} is not closed", quote);
  finish_word();
  return escaped;
}

}  // namespace

void insert_config_file(const std::string& path, Words& words) {
  Words inserted;
  runtime::for_each_line(path, [&](std::string_view line) {
    const bool goes_on = append_words(line, inserted);
    if (!goes_on && !inserted.empty() && inserted.back() != ":") inserted.emplace_back(":");
  });
  if (inserted.empty()) fail(ErrorClass::arg, "{} names no program", printable(path));
  if (inserted.back() == ":") inserted.pop_back();
  words.insert(words.begin(), inserted.begin(), inserted.end());
}

}  // namespace shoal::cli
