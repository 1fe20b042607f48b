// This process as a client of its launcher's PMIx server, for as long as the object lasts.
// Every call throws an Error if it fails.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

namespace shoal::rank {

class PmixClient {
 public:
  enum class Scope { host, job };

  // Loads libpmix.
  static std::unique_ptr<PmixClient> connect();
  virtual ~PmixClient() = default;

  virtual std::uint32_t rank() const = 0;
  virtual std::uint32_t size() const = 0;
  virtual std::vector<std::uint32_t> ranks_on_this_host() const = 0;
  virtual std::string host_of(std::uint32_t rank) const = 0;
  virtual std::uint32_t application_of(std::uint32_t rank) const = 0;

  // The ranks within `scope` can get it after the next fence.
  virtual void put(Scope scope, const std::string& key, const std::string& bytes) = 0;
  // Waits for all ranks.
  virtual void fence() = 0;
  virtual std::string get(std::uint32_t rank, const std::string& key) const = 0;

  // Has the launcher end all ranks. It never throws.
  virtual void abort(int status) = 0;
};

}  // namespace shoal::rank
