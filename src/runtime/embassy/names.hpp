// The service names that a job has published.
//
// The user's other jobs find them in a folder, as a file each. The coordinator keeps its files
// locked, so one that a killed job has left is known to be stale, and is removed when it is met.
#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <string>

#include "base/fd.hpp"

namespace shoal::runtime {

class Names {
 public:
  static constexpr std::size_t names_max = 4096;

  using Warn = std::function<void(const std::string& message)>;
  // An empty `folder` stands for the default.
  Names(const std::string& folder, Warn warn);
  Names(const Names&) = delete;
  ~Names();

  // Each throws an Error of the class that the standard names.
  void publish(const std::string& service, const std::string& port);
  void unpublish(const std::string& service);
  // The job's own comes first, and then the newest of the other jobs'.
  std::string find(const std::string& service) const;

  std::map<std::string, std::string> record() const;

 private:
  struct Entry {
    std::string port;
    std::filesystem::path file = {};
    Fd lock = {};
  };

  void post(const std::string& service, Entry& entry) const;

  std::filesystem::path folder_;
  Warn warn_;
  std::map<std::string, Entry> entries_;
};

}  // namespace shoal::runtime
