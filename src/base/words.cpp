#include "base/words.hpp"

#include <algorithm>
#include <charconv>

#include "base/error.hpp"

namespace shoal {

std::string_view trimmed(std::string_view words) {
  const auto first = words.find_first_not_of(" \t\r\n");
  if (first == std::string_view::npos) return {};
  return words.substr(first, words.find_last_not_of(" \t\r\n") - first + 1);
}

std::string lower_case(std::string_view words) {
  std::string result(words);
  for (char& letter : result) {
    if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
  }
  return result;
}

std::uint64_t parse_number(std::string_view words, std::uint64_t least, std::uint64_t most) {
  std::uint64_t value = 0;
  const auto [end, error] = std::from_chars(words.begin(), words.end(), value);
  if (error != std::errc{} || end != words.end() || value < least || value > most) {
    fail(ErrorClass::arg, "{} is not a whole number from {} to {}", in_quotes(words), least, most);
  }
  return value;
}

std::vector<std::string> split(std::string_view words, std::string_view separators) {
  std::vector<std::string> pieces;
  for (std::size_t start = 0; start < words.size();) {
    const auto end = std::min(words.find_first_of(separators, start), words.size());
    if (end > start) pieces.emplace_back(words.substr(start, end - start));
    start = end + 1;
  }
  return pieces;
}

std::string comma_list(const std::vector<std::string>& words) {
  std::string list;
  for (const std::string& word : words) list += (&word == words.data() ? "" : ", ") + word;
  return list;
}

bool is_digits(std::string_view words) {
  return !words.empty() && words.find_first_not_of("0123456789") == std::string_view::npos;
}

std::string in_quotes(std::string_view words) {
  constexpr std::size_t shown_max = 120;
  return text("'{}{}'", printable(words.substr(0, shown_max)),
              words.size() > shown_max ? "..." : "");
}

std::string ranges_text(const std::vector<unsigned>& numbers) {
  std::string result;
  for (std::size_t first = 0, last = 0; first < numbers.size(); first = ++last) {
    while (last + 1 < numbers.size() && numbers[last + 1] == numbers[last] + 1) ++last;
    result += text("{}{}", first == 0 ? "" : ",", numbers[first]);
    if (last > first) result += text("-{}", numbers[last]);
  }
  return result;
}

}  // namespace shoal
