// The error classes, codes and strings that a program adds. They need no Instance. All numbers here
// are the program's own, and a bad one throws ErrorClass::arg.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>

namespace shoal::mpi {

class UserErrors {
 public:
  // New numbers lie above `last_predefined`, which is MPI_ERR_LASTCODE.
  explicit UserErrors(int last_predefined) : last_predefined_(last_predefined) {}

  int add_class();
  // The caller checks a class that is not above `last_predefined`.
  int add_code(int error_class);
  // For a class or a code. The caller checks the length against MPI_MAX_ERROR_STRING.
  void add_string(int code, std::string_view description);

  // A code must lose its string first, and a class its string and its codes.
  void remove_class(int error_class);
  void remove_code(int code);
  void remove_string(int code);

  bool contains(int code) const { return entries_.contains(code); }
  int class_of(int code) const;
  // Empty if none was added.
  std::string_view string_of(int code) const;
  // MPI_LASTUSEDCODE: the highest class.
  int last_class() const { return classes_.empty() ? last_predefined_ : *classes_.rbegin(); }

 private:
  struct Entry {
    int error_class = 0;
    int codes = 0;  // of a class
    std::optional<std::string> description;
  };

  int next_number() const;
  const Entry& entry(int code) const;
  Entry& entry(int code);

  int last_predefined_;
  std::map<int, Entry> entries_;
  std::set<int> classes_;
};

}  // namespace shoal::mpi
