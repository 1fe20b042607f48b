#include "control/archive.hpp"

#include <endian.h>

#include <nlohmann/json.hpp>

#include "base/error.hpp"
#include "control/rank_messages.hpp"

namespace shoal::control {
namespace {

using Json = nlohmann::json;

// An input iterator whose copies share their place, so that the collector can look ahead.
struct Cursor {
  using iterator_category = std::input_iterator_tag;
  using value_type = std::uint8_t;
  using difference_type = std::ptrdiff_t;
  using pointer = const std::uint8_t*;
  using reference = const std::uint8_t&;

  reference operator*() const { return **place; }
  Cursor& operator++() {
    ++*place;
    return *this;
  }
  bool operator==(const Cursor& other) const { return *place == *other.place; }

  pointer* place;
};

// Takes the numbers of one flat array. It stops the parser before anything else, because the parser
// recurses into whatever nests, with no limit.
struct Collector {
  bool number_follows() const {
    constexpr std::uint8_t last_number = 0x1b;
    return numbers.size() == size || (place != end && *place <= last_number);
  }
  bool start_array(std::size_t elements) {
    size = elements;
    return number_follows();
  }
  bool number_unsigned(std::uint64_t value) {
    numbers.push_back(value);
    return number_follows();
  }
  static bool end_array() { return true; }

  static bool binary(Bytes&) { return false; }
  static bool null() { return false; }
  static bool boolean(bool) { return false; }
  static bool number_integer(std::int64_t) { return false; }
  static bool number_float(double, const std::string&) { return false; }
  static bool string(std::string&) { return false; }
  static bool start_object(std::size_t) { return false; }
  static bool key(std::string&) { return false; }
  static bool end_object() { return false; }
  static bool parse_error(std::size_t, const std::string&, const Json::exception&) { return false; }

  const std::uint8_t* place;
  const std::uint8_t* end;
  std::vector<std::uint64_t>& numbers;
  std::size_t size = 0;
};

}  // namespace

Archive::Archive(std::span<const std::uint8_t> body) : reading_(true) {
  constexpr std::uint8_t first_array = 0x80, last_array = 0x9b;
  require(!body.empty() && body[0] >= first_array && body[0] <= last_array);
  Collector collector{body.data(), body.data() + body.size(), numbers_};
  require(Json::sax_parse(Cursor{&collector.place}, Cursor{&collector.end}, &collector,
                          Json::input_format_t::cbor, /*strict=*/false));
  unread_ = {collector.place, collector.end};
}

Bytes Archive::take_frame() {
  Bytes frame(sizeof(std::uint32_t));
  Json::to_cbor(Json(numbers_), frame);
  frame.insert(frame.end(), written_.begin(), written_.end());
  const std::size_t size = frame.size() - sizeof(std::uint32_t);
  if (size > message_bytes_max) {
    fail(ErrorClass::other, "a control message of {} bytes is over the limit of {}", size,
         message_bytes_max);
  }
  for (std::size_t i = 0; i < sizeof(std::uint32_t); ++i) frame[i] = size >> 8 * i & 0xff;
  return frame;
}

std::span<const std::uint8_t> take_body(std::string_view& row) {
  std::uint32_t length = 0;
  row.remove_prefix(row.copy(reinterpret_cast<char*>(&length), sizeof length));
  const std::string_view body = row.substr(0, le32toh(length));
  row.remove_prefix(body.size());
  return {reinterpret_cast<const std::uint8_t*>(body.data()), body.size()};
}

void Archive::require(bool well_formed) {
  if (!well_formed) fail(ErrorClass::other, "a control message is malformed");
}

std::uint64_t Archive::number(std::uint64_t value) {
  if (!reading_) return numbers_.emplace_back(value);
  require(next_ < numbers_.size());
  return numbers_[next_++];
}

std::size_t Archive::length(std::size_t value) {
  const std::uint64_t size = number(value);
  require(!reading_ || size <= numbers_.size() - next_);
  return size;
}

std::span<const std::uint8_t> Archive::string(std::span<const std::uint8_t> value) {
  const std::uint64_t size = number(value.size());
  if (!reading_) {
    written_.insert(written_.end(), value.begin(), value.end());
    return value;
  }
  require(size <= unread_.size());
  return std::exchange(unread_, unread_.subspan(size)).first(size);
}

void Archive::transfer(Bytes& value) {
  const auto bytes = string(value);
  if (reading_) value.assign(bytes.begin(), bytes.end());
}

void Archive::transfer(std::string& value) {
  const auto bytes = string({reinterpret_cast<const std::uint8_t*>(value.data()), value.size()});
  if (reading_) value.assign(reinterpret_cast<const char*>(bytes.data()), bytes.size());
}

void Archive::transfer(std::map<std::string, std::string>& map) {
  const std::size_t size = length(map.size());
  auto entry = map.begin();
  for (std::size_t i = 0; i < size; ++i) {
    std::pair<std::string, std::string> pair;
    if (!reading_) pair = *entry++;
    (*this)(pair.first, pair.second);
    if (reading_) map.insert(std::move(pair));
  }
}

}  // namespace shoal::control
