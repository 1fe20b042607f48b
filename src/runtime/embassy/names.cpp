#include "runtime/embassy/names.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <optional>

#include "base/error.hpp"
#include "base/hex.hpp"
#include "base/secret.hpp"
#include "base/text.hpp"
#include "base/words.hpp"
#include "runtime/io/blocking.hpp"
#include "runtime/private_folder.hpp"

namespace shoal::runtime {

namespace {

// A service's name may hold any bytes.
std::string file_prefix(const std::string& service) {
  const Proof hash = prove({}, std::as_bytes(std::span(service)));
  return to_hex(std::span(hash).first(16)) + '.';
}

// Nothing if no job holds the file.
std::optional<std::string> read_if_live(const std::filesystem::path& path) {
  const Fd file(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  // The folder has been checked, but a link in /tmp may have been turned elsewhere since.
  struct stat status {};
  if (!file || ::fstat(file.get(), &status) != 0 || status.st_uid != ::geteuid())
    return std::nullopt;
  if (::flock(file.get(), LOCK_SH | LOCK_NB) == 0) {
    ::unlink(path.c_str());
    return std::nullopt;
  }
  std::array<char, 255> port{};
  const ssize_t size = ::read(file.get(), port.data(), port.size());
  return size < 0 ? std::nullopt : std::optional(std::string(port.data(), size));
}

}  // namespace

Names::Names(const std::string& folder, Warn warn)
    : folder_(folder.empty() ? text("/tmp/shoal-names-{}", ::geteuid()) : folder),
      warn_(std::move(warn)) {}

Names::~Names() {
  while (!entries_.empty()) unpublish(entries_.begin()->first);
}

// It gets its name only when it is whole and locked.
void Names::post(const std::string& service, Entry& entry) const {
  make_private_folder(folder_);
  const std::string name = text("{}{:016x}", file_prefix(service), random_number());
  entry.file = folder_ / ("new-" + name);
  entry.lock.reset(::open(entry.file.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  if (!entry.lock || ::flock(entry.lock.get(), LOCK_EX) != 0 ||
      !write_all(entry.lock.get(), entry.port) || ::fdatasync(entry.lock.get()) != 0 ||
      ::rename(entry.file.c_str(), (folder_ / name).c_str()) != 0) {
    fail_with_errno("cannot write in " + printable(folder_.string()));
  }
  entry.file = folder_ / name;
}

void Names::publish(const std::string& service, const std::string& port) {
  if (entries_.size() == names_max) {
    fail(ErrorClass::service, "the job has published {} names", names_max);
  }
  const auto [entry, is_new] = entries_.try_emplace(service, Entry{port});
  if (!is_new) fail(ErrorClass::service, "the job has published {} already", in_quotes(service));
  try {
    post(service, entry->second);
  } catch (const Error& error) {
    warn_(text("other jobs will not find the service {}: {}; see SHOAL_NAME_FOLDER",
               in_quotes(service), error.what()));
  }
}

void Names::unpublish(const std::string& service) {
  const auto entry = entries_.extract(service);
  if (!entry) fail(ErrorClass::service, "the job has not published {}", in_quotes(service));
  ::unlink(entry.mapped().file.c_str());
}

std::string Names::find(const std::string& service) const {
  if (const auto own = entries_.find(service); own != entries_.end()) return own->second.port;
  std::map<std::filesystem::file_time_type, std::string> ports;
  try {
    // Whoever can write there can pass for a server.
    require_private_folder(folder_);
    const std::string prefix = file_prefix(service);
    for (const auto& file : std::filesystem::directory_iterator(folder_)) {
      if (!file.path().filename().string().starts_with(prefix)) continue;
      std::error_code gone;
      if (auto port = read_if_live(file)) ports[file.last_write_time(gone)] = std::move(*port);
    }
  } catch (const std::runtime_error&) {
    // No job has published anything there.
  }
  if (!ports.empty()) return ports.rbegin()->second;
  fail(ErrorClass::name, "no job of yours has published {} in {}", in_quotes(service),
       printable(folder_.string()));
}

std::map<std::string, std::string> Names::record() const {
  std::map<std::string, std::string> names;
  for (const auto& [service, entry] : entries_) names.emplace(service, entry.port);
  return names;
}

}  // namespace shoal::runtime
