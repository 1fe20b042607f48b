// Turns messages into bytes and back. A message's body is one flat CBOR array of numbers: its kind,
// then its fields in order, where a list is its length followed by its elements. A string is its
// length alone; the bytes of all strings follow the array, because the CBOR library would copy a
// rank's output one byte at a time.
//
// A struct takes part through `void fields(Archive&, Struct&)` in its namespace, which serves both
// directions. Empty structs need none.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

#include "base/ids.hpp"
#include "base/netmask.hpp"

namespace shoal::control {

using Bytes = std::vector<std::uint8_t>;

struct HostRun;  // control/host_map.hpp

class Archive {
 public:
  // For writing.
  Archive() = default;
  // For reading. This and all that follows throws an Error if the body is malformed.
  explicit Archive(std::span<const std::uint8_t> body);

  template <class... Values>
  void operator()(Values&... values) {
    (transfer(values), ...);
  }
  // For an enumeration whose values end at `last`.
  template <class Enum>
  void choice(Enum& value, Enum last) {
    transfer(value);
    require(value >= Enum{} && value <= last);
  }

  // What was written: a 32-bit little-endian length and the body.
  Bytes take_frame();
  void require_end() const { require(next_ == numbers_.size() && unread_.empty()); }
  static void require(bool well_formed);

 private:
  std::uint64_t number(std::uint64_t value);
  std::size_t length(std::size_t value);
  std::span<const std::uint8_t> string(std::span<const std::uint8_t> value);
  void transfer(Bytes& value);
  void transfer(std::string& value);

  template <std::size_t Size>
  void transfer(std::array<unsigned char, Size>& value) {
    Bytes bytes(value.begin(), value.end());
    transfer(bytes);
    require(bytes.size() == Size);
    if (reading_) std::copy(bytes.begin(), bytes.end(), value.begin());
  }

  template <class Element, std::size_t Size>
  void transfer(std::array<Element, Size>& elements) {
    for (Element& element : elements) transfer(element);
  }

  template <class Element>
  void transfer(std::vector<Element>& list) {
    const std::size_t size = length(list.size());
    for (std::size_t i = 0; i < size; ++i) transfer(reading_ ? list.emplace_back() : list[i]);
  }

  void transfer(std::map<std::string, std::string>& map);
  void transfer(std::vector<HostRun>& runs);  // as a HostMap
  void transfer(Ipv4Network& network) { (*this)(network.address, network.mask); }

  template <class Value>
  void transfer(std::optional<Value>& value) {
    if (number(value.has_value()) != 0) transfer(reading_ ? value.emplace() : *value);
  }

  template <class... Kinds>
  void transfer(std::variant<Kinds...>& value) {
    const std::uint64_t kind = number(value.index());
    require(kind < sizeof...(Kinds));
    std::uint64_t candidate = 0;
    ((candidate++ == kind
          ? transfer(reading_ ? value.template emplace<Kinds>() : std::get<Kinds>(value))
          : void()),
     ...);
  }

  template <class Value>
  void transfer(Value& value) {
    if constexpr (std::is_integral_v<Value> || std::is_enum_v<Value>) {
      const std::uint64_t wide = number(static_cast<std::uint64_t>(value));
      if (reading_) value = static_cast<Value>(wide);
      require(static_cast<std::uint64_t>(value) == wide);
    } else if constexpr (std::is_same_v<Value, ProcessId>) {
      (*this)(value.job, value.index);
    } else if constexpr (!std::is_empty_v<Value>) {
      fields(*this, value);
    }
  }

  bool reading_ = false;
  std::vector<std::uint64_t> numbers_;
  std::size_t next_ = 0;
  Bytes written_;
  std::span<const std::uint8_t> unread_;
};

template <class Message>
Bytes to_frame(const Message& message) {
  Archive archive;
  archive(const_cast<Message&>(message));  // writing changes nothing
  return archive.take_frame();
}

template <class Message>
Message from_body(std::span<const std::uint8_t> body) {
  Archive archive(body);
  Message message{};
  archive(message);
  archive.require_end();
  return message;
}

// A frame without its length.
template <class Message>
Bytes to_body(const Message& message) {
  Bytes frame = to_frame(message);
  frame.erase(frame.begin(), frame.begin() + sizeof(std::uint32_t));
  return frame;
}

// What may be longer than one frame is a row of them.
template <class Record>
void append_record(std::string& row, const Record& record) {
  const Bytes frame = to_frame(record);
  row.append(frame.begin(), frame.end());
}

std::span<const std::uint8_t> take_body(std::string_view& row);

template <class Record>
Record take_record(std::string_view& row) {
  return from_body<Record>(take_body(row));
}

}  // namespace shoal::control
