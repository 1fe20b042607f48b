// Info objects. They need no Instance, for a program may use them before MPI_Init.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "base/object.hpp"

namespace shoal::mpi {

struct Startup;

// Every call refuses an empty or overlong key with ErrorClass::info_key.
class Info : public Object {
 public:
  static constexpr std::size_t key_length_max = 255;
  static constexpr std::size_t value_length_max = 1024;

  void set(std::string_view key, std::string_view value);
  // Or null.
  const std::string* find(std::string_view key) const;
  // Throws ErrorClass::info_nokey if there is no such key.
  void erase(std::string_view key);

  int size() const { return static_cast<int>(keys_.size()); }
  // Keys are numbered in the order in which they were first set.
  const std::string& key(int number) const;

  Ref<Info> duplicate() const;

 private:
  std::vector<std::string> keys_;
  std::unordered_map<std::string, std::string> values_;
};

// The value of mpi_memory_alloc_kinds: any memory that the CPU can address.
inline constexpr std::string_view memory_allocation_kinds = "mpi,system";

// What mpi_minimum_memory_alignment asks for, or 1. `hints` may be null.
std::size_t alignment_asked(const Info* hints);

// What MPI_INFO_ENV holds. `command` is the program and its arguments; if it is empty, those of
// `startup` stand in. `startup` is null before MPI_Init, and always for MPI_Info_create_env, whose
// answer MPI_Init must not change.
Ref<Info> environment_info(std::span<const std::string> command, const Startup* startup);

}  // namespace shoal::mpi
