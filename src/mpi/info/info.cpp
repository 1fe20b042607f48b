#include "mpi/info/info.hpp"

#include <algorithm>
#include <bit>
#include <charconv>

#include "base/error.hpp"

namespace shoal::mpi {
namespace {

std::string checked_key(std::string_view key) {
  if (key.empty()) fail(ErrorClass::info_key, "an info key cannot be empty");
  if (key.size() > Info::key_length_max) {
    fail(ErrorClass::info_key, "an info key has {} characters, and the most is {}", key.size(),
         Info::key_length_max);
  }
  return std::string(key);
}

}  // namespace

void Info::set(std::string_view key, std::string_view value) {
  std::string name = checked_key(key);
  if (value.size() > value_length_max) {
    fail(ErrorClass::info_value, "the value for \"{}\" has {} characters, and the most is {}",
         printable(key), value.size(), value_length_max);
  }
  if (values_.insert_or_assign(name, value).second) keys_.push_back(std::move(name));
}

const std::string* Info::find(std::string_view key) const {
  const auto found = values_.find(checked_key(key));
  return found == values_.end() ? nullptr : &found->second;
}

void Info::erase(std::string_view key) {
  if (values_.erase(checked_key(key)) == 0) {
    fail(ErrorClass::info_nokey, "the info object has no key \"{}\"", printable(key));
  }
  keys_.erase(std::ranges::find(keys_, key));
}

const std::string& Info::key(int number) const {
  if (number < 0 || number >= size()) {
    fail(ErrorClass::arg, "there is no key number {} among {} keys", number, size());
  }
  return keys_[number];
}

Ref<Info> Info::duplicate() const {
  Ref<Info> copy = make_ref<Info>();
  copy->keys_ = keys_;
  copy->values_ = values_;
  return copy;
}

std::size_t alignment_asked(const Info* hints) {
  constexpr std::string_view key = "mpi_minimum_memory_alignment";
  const std::string* value = hints ? hints->find(key) : nullptr;
  if (!value) return 1;
  std::size_t bytes = 0;
  const char* end = value->data() + value->size();
  if (std::from_chars(value->data(), end, bytes).ptr != end || !std::has_single_bit(bytes)) {
    fail(ErrorClass::info_value, "{} is '{}', which is not a power of two", key, printable(*value));
  }
  return bytes;
}

}  // namespace shoal::mpi
