// What `shoal` prints. No text from a user or a job reaches a terminal as control characters.
#pragma once

#include <cstdint>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

#include "cli/shoal/failure.hpp"
#include "cli/shoal/invocation.hpp"

namespace shoal::cli {

// To standard output, at once. Throws an Error if that fails.
void print(std::string_view lines);
// In ASCII, with its line break.
std::string json_text(const nlohmann::json& document);
void print_success(const Invocation& invocation, nlohmann::json fields);
void print_failure(const Invocation& invocation, const Failure& failure);

// Safe for a terminal.
std::string shown(std::string_view words);
// A string or a number, likewise; "-" for null or a missing field.
std::string field_text(const nlohmann::json& object, const char* field);
// Such as "12.5 MiB".
std::string size_text(std::uint64_t bytes);
// Such as "1 rank" and "2 ranks".
std::string counted(std::uint64_t count, std::string_view noun);
// From a coordinator's UTC, such as "2025-03-01 14:05:09".
std::string local_time_text(const std::string& utc);
// In columns. The first row is the heading.
std::string table_text(const std::vector<std::vector<std::string>>& rows);

}  // namespace shoal::cli
