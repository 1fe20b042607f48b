#include "mpi/errors/user_errors.hpp"

#include <climits>
#include <utility>

#include "base/error.hpp"

namespace shoal::mpi {

int UserErrors::add_class() {
  const int number = next_number();
  entries_[number].error_class = number;
  classes_.insert(number);
  return number;
}

int UserErrors::add_code(int error_class) {
  const int number = next_number();
  if (error_class > last_predefined_) {
    if (!classes_.contains(error_class)) {
      fail(ErrorClass::arg, "{} is not an error class", error_class);
    }
    ++entry(error_class).codes;
  }
  entries_[number].error_class = error_class;
  return number;
}

void UserErrors::add_string(int code, std::string_view description) {
  entry(code).description = description;
}

void UserErrors::remove_class(int error_class) {
  if (!classes_.contains(error_class)) {
    fail(ErrorClass::arg, "{} is not an error class that the program added", error_class);
  }
  const Entry& removed = entry(error_class);
  if (removed.codes > 0) fail(ErrorClass::arg, "error class {} still has codes", error_class);
  if (removed.description) fail(ErrorClass::arg, "error class {} still has a string", error_class);
  classes_.erase(error_class);
  entries_.erase(error_class);
}

void UserErrors::remove_code(int code) {
  const Entry& removed = entry(code);
  if (classes_.contains(code)) fail(ErrorClass::arg, "{} is an error class, not a code", code);
  if (removed.description) fail(ErrorClass::arg, "error code {} still has a string", code);
  if (classes_.contains(removed.error_class)) --entry(removed.error_class).codes;
  entries_.erase(code);
}

void UserErrors::remove_string(int code) {
  std::optional<std::string>& description = entry(code).description;
  if (!description) fail(ErrorClass::arg, "error code {} has no string", code);
  description.reset();
}

int UserErrors::class_of(int code) const { return entry(code).error_class; }

std::string_view UserErrors::string_of(int code) const {
  const std::optional<std::string>& description = entry(code).description;
  return description ? std::string_view(*description) : "";
}

int UserErrors::next_number() const {
  const int highest = entries_.empty() ? last_predefined_ : entries_.rbegin()->first;
  if (highest == INT_MAX) fail(ErrorClass::other, "there are no more error codes");
  return highest + 1;
}

const UserErrors::Entry& UserErrors::entry(int code) const {
  const auto found = entries_.find(code);
  if (found == entries_.end()) {
    fail(ErrorClass::arg, "{} is not an error code that the program added", code);
  }
  return found->second;
}

UserErrors::Entry& UserErrors::entry(int code) {
  return const_cast<Entry&>(std::as_const(*this).entry(code));
}

}  // namespace shoal::mpi
