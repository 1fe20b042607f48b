#include "runtime/explain/places.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <charconv>

#include "base/error.hpp"
#include "base/words.hpp"
#include "runtime/io/child.hpp"
#include "runtime/rank_environment.hpp"

namespace shoal::runtime {
namespace {

constexpr std::chrono::seconds search_patience(10);
constexpr std::size_t answer_bytes_max = 64 << 20;
constexpr std::size_t function_letters_max = 160;

// Takes it off the front of `words`, with the separator.
std::string_view take_field(std::string_view& words, char separator) {
  const std::string_view field = words.substr(0, words.find(separator));
  words.remove_prefix(std::min(field.size() + 1, words.size()));
  return field;
}

std::size_t number_in(std::string_view digits) {
  std::size_t number = 0;
  std::from_chars(digits.begin(), digits.end(), number);
  return number;
}

std::string object_of(std::string_view frame) {
  const std::string_view address = take_field(frame, ' ');
  take_field(frame, ' ');
  return printable(text("{}{}0x{}", frame, frame.empty() ? "" : "+", address));
}

bool is_start_up(const SourcePlace& place) {
  return place.function == "_start" || place.object.find("/libc.so") != std::string::npos;
}

}  // namespace

std::string SourcePlace::words() const {
  std::string where = file.empty() ? object : text("{}:{}", file, line);
  if (function.empty()) return where;
  const bool is_long = function.size() > function_letters_max;
  return text("{}{} ({})", function.substr(0, function_letters_max), is_long ? "..." : "", where);
}

void SourcePlaces::want(const control::Stack& stack) {
  for (const std::string& frame : split(stack, "\n")) frames_.try_emplace(frame);
}

std::string SourcePlaces::query() const {
  std::string lines;
  for (const auto& [frame, places] : frames_) lines += frame + '\n';
  return lines;
}

void SourcePlaces::learn(std::string_view answer) {
  std::vector<std::vector<SourcePlace>*> by_number;
  by_number.reserve(frames_.size());
  for (auto& [frame, places] : frames_) by_number.push_back(&places);
  while (answer.find('\n') != std::string_view::npos) {
    std::string_view line = take_field(answer, '\n');
    const std::size_t number = number_in(take_field(line, '\t'));
    if (number >= by_number.size()) continue;
    SourcePlace& place = by_number[number]->emplace_back();
    place.function = take_field(line, '\t');
    place.file = take_field(line, '\t');
    place.line = number_in(line);
  }
}

std::vector<SourcePlace> SourcePlaces::of(const control::Stack& stack) const {
  std::vector<SourcePlace> all;
  for (const std::string& frame : split(stack, "\n")) {
    const auto known = frames_.find(frame);
    const bool is_known = known != frames_.end() && !known->second.empty();
    for (SourcePlace place : is_known ? known->second : std::vector<SourcePlace>(1)) {
      place.object = object_of(frame);
      all.push_back(std::move(place));
    }
  }
  if (std::ranges::all_of(all, is_start_up)) return all;
  while (is_start_up(all.back())) all.pop_back();
  return all;
}

void PlaceFinder::find(SourcePlaces places, OnFound on_found) {
  searches_.push_back({std::move(places), std::move(on_found)});
  if (searches_.size() == 1) begin();
}

void PlaceFinder::begin() {
  try {
    start_program();
  } catch (const Error&) {
    output_.reset();
  }
  deadline_.set(output_ ? search_patience : Clock::duration(), [this] { end(); });
  if (output_) output_->when_readable([this] { read_answer(); });
}

// The launcher pool reaps it. It gets no variables, so libdw asks no server for debugging data.
void PlaceFinder::start_program() {
  const std::string query = searches_.front().places.query();
  if (query.empty()) return;
  const Fd input(::memfd_create("frames", MFD_CLOEXEC));
  if (::pwrite(input.get(), query.data(), query.size(), 0) != std::ssize(query)) return;
  Pipe output = make_pipe();
  const Fd null = open_null_device();
  ChildSpec spec;
  spec.program = installation_prefix() / "lib/shoal/shoal-lines";
  spec.arguments = {spec.program};
  spec.descriptors = {input.get(), output.write_end.get(), null.get()};
  spec.own_group = true;
  ::getrlimit(RLIMIT_NOFILE, &spec.descriptor_limit);
  if (start_child(spec).error == 0) output_.emplace(loop_, std::move(output.read_end));
}

void PlaceFinder::read_answer() {
  std::array<char, 16 << 10> buffer;
  const ssize_t size = ::read(output_->get(), buffer.data(), buffer.size());
  if (size > 0) answer_.append(buffer.data(), size);
  if (size == 0 || (size < 0 && errno != EAGAIN) || answer_.size() > answer_bytes_max) return end();
  output_->when_readable([this] { read_answer(); });
}

void PlaceFinder::end() {
  deadline_.cancel();
  output_.reset();
  Search search = std::move(searches_.front());
  searches_.pop_front();
  search.places.learn(std::exchange(answer_, {}));
  if (!searches_.empty()) begin();
  search.on_found(search.places);
}

}  // namespace shoal::runtime
