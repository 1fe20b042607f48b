#include "control/archive.hpp"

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

// Takes the items of one flat array. It stops the parser before anything else, because the parser
// recurses into whatever nests, with no limit.
struct Collector {
  bool next_is_plain() const {
    constexpr std::uint8_t last_number = 0x1b, first_bytes = 0x40, last_bytes = 0x5b;
    return place == end || *place <= last_number || (*place >= first_bytes && *place <= last_bytes);
  }
  bool start_array(std::size_t) const { return next_is_plain(); }
  bool number_unsigned(std::uint64_t value) {
    items.emplace_back(value);
    return next_is_plain();
  }
  bool binary(Bytes& value) {
    items.emplace_back(std::move(value));
    return next_is_plain();
  }
  static bool end_array() { return true; }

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
  std::vector<Archive::Item> items;
};

}  // namespace

Archive::Archive(std::span<const std::uint8_t> cbor) : reading_(true) {
  constexpr std::uint8_t first_array = 0x80, last_array = 0x9b;
  require(!cbor.empty() && cbor[0] >= first_array && cbor[0] <= last_array);
  Collector collector{cbor.data(), cbor.data() + cbor.size(), {}};
  require(Json::sax_parse(Cursor{&collector.place}, Cursor{&collector.end}, &collector,
                          Json::input_format_t::cbor));
  items_ = std::move(collector.items);
}

Bytes Archive::take_frame() {
  Json array = Json::array();
  for (Item& item : items_) {
    Bytes* bytes = std::get_if<Bytes>(&item);
    array.push_back(bytes ? Json::binary(std::move(*bytes)) : Json(std::get<std::uint64_t>(item)));
  }
  Bytes frame(sizeof(std::uint32_t));
  Json::to_cbor(array, frame);
  const std::size_t size = frame.size() - sizeof(std::uint32_t);
  if (size > message_bytes_max) {
    fail(ErrorClass::other, "a control message of {} bytes is over the limit of {}", size,
         message_bytes_max);
  }
  for (std::size_t i = 0; i < sizeof(std::uint32_t); ++i) frame[i] = size >> 8 * i & 0xff;
  return frame;
}

void Archive::require(bool well_formed) {
  if (!well_formed) fail(ErrorClass::other, "a control message is malformed");
}

std::uint64_t Archive::number(std::uint64_t value) {
  if (!reading_) return std::get<std::uint64_t>(items_.emplace_back(value));
  require(next_ < items_.size() && std::holds_alternative<std::uint64_t>(items_[next_]));
  return std::get<std::uint64_t>(items_[next_++]);
}

std::size_t Archive::length(std::size_t value) {
  const std::uint64_t size = number(value);
  require(!reading_ || size <= items_.size() - next_);
  return size;
}

void Archive::transfer(Bytes& value) {
  if (!reading_) {
    items_.emplace_back(value);
    return;
  }
  require(next_ < items_.size() && std::holds_alternative<Bytes>(items_[next_]));
  value = std::move(std::get<Bytes>(items_[next_++]));
}

// As bytes: arguments, variables and output need not be UTF-8, which CBOR's text must be.
void Archive::transfer(std::string& value) {
  Bytes bytes(value.begin(), value.end());
  transfer(bytes);
  if (reading_) value.assign(bytes.begin(), bytes.end());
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
