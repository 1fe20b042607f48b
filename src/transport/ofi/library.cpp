#include "transport/ofi/library.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <glob.h>
#include <link.h>
#include <sys/socket.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <sstream>

#include "base/error.hpp"

namespace shoal::transport::ofi {
namespace {

constexpr const char* taming_variables[] = {
    // Its own registration cache patches the C library's mmap, munmap and brk.
    "FI_MR_CACHE_MONITOR=disabled",
    "FI_MR_CACHE_MAX_COUNT=0",
    // Debian's build brings a library that would handle SIGSEGV, SIGINT and others.
    "IPATH_NO_BACKTRACE=1",
    // Providers for Omni-Path and others would bind the process to a core.
    "IPATH_NO_CPUAFFINITY=1",
    "HFI_NO_CPUAFFINITY=1",
    // Shoal has its own shared memory, and files in /dev/shm do not move.
    "FI_EFA_ENABLE_SHM_TRANSFER=0",
    // It makes buffers 1,024 at a time, by default of 16 KiB, and over tcp posts 4,096.
    "FI_OFI_RXM_BUFFER_SIZE=8192",
    "FI_OFI_RXM_MSG_RX_SIZE=128",
    "FI_OFI_RXM_MSG_TX_SIZE=128",
    // In microseconds. By default a call waits up to 10 ms to be accepted.
    "FI_OFI_RXM_CM_PROGRESS_INTERVAL=500",
};

// Before Linux 5.12, a write after fork() may leave the device with the child's copy of a page.
bool fork_parts_pinned_pages() {
  utsname system{};
  ::uname(&system);
  std::pair<int, int> release;
  return std::sscanf(system.release, "%d.%d", &release.first, &release.second) != 2 ||
         release < std::pair(5, 12);
}

constexpr const char* library_of_build = SHOAL_LIBFABRIC_FOLDER "/libfabric.so.1";

// A search by name follows the program's RPATH, which may lead to the library and the providers of
// the MPI that it was built for. Intel MPI's do not work by themselves, nor mixed with others.
bool takes_library_of_build() {
  const char* const folders = std::getenv("LD_LIBRARY_PATH");
  std::istringstream list(folders ? folders : "");
  for (std::string folder; std::getline(list, folder, ':');) {
    if (::access((folder + "/libfabric.so.1").c_str(), F_OK) == 0) return false;
  }
  return ::access(library_of_build, F_OK) == 0;
}

// Puts back the handlers that a library's constructors or destructors change.
class KeptHandlers {
 public:
  KeptHandlers() {
    for (std::size_t i = 0; i < signals.size(); ++i) ::sigaction(signals[i], nullptr, &before_[i]);
  }
  KeptHandlers(const KeptHandlers&) = delete;
  ~KeptHandlers() {
    for (std::size_t i = 0; i < signals.size(); ++i) {
      struct sigaction now {};
      ::sigaction(signals[i], nullptr, &now);
      if (now.sa_handler != before_[i].sa_handler) ::sigaction(signals[i], &before_[i], nullptr);
    }
  }

 private:
  static constexpr std::array signals{SIGINT, SIGILL, SIGABRT, SIGBUS, SIGSEGV, SIGTERM};
  std::array<struct sigaction, signals.size()> before_{};
};

using Handle = std::unique_ptr<void, int (*)(void*)>;

Handle if_loaded(const char* name) { return {::dlopen(name, RTLD_NOW | RTLD_NOLOAD), ::dlclose}; }

template <class Function>
Function* function_in(const Handle& library, const char* name) {
  return library ? reinterpret_cast<Function*>(::dlsym(library.get(), name)) : nullptr;
}

constexpr const char* connection_manager = "librdmacm.so.1";

// Each is an ibv_context.
std::vector<void*> devices_of_connection_manager() {
  const Handle library = if_loaded(connection_manager);
  const auto get = function_in<void**(int*)>(library, "rdma_get_devices");
  const auto release = function_in<void(void**)>(library, "rdma_free_devices");
  int count = 0;
  void** const list = get && release ? get(&count) : nullptr;
  if (!list) return {};
  std::vector<void*> devices(list, list + count);
  release(list);
  return devices;
}

// Each with what it leads to.
std::set<std::pair<int, std::string>> nameless_descriptors() {
  std::set<std::pair<int, std::string>> found;
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator("/proc/thread-self/fd", ignored)) {
    const std::string target = std::filesystem::read_symlink(entry, ignored);
    if (target.starts_with("socket:") || target.starts_with("anon_inode:")) {
      found.emplace(std::stoi(entry.path().filename()), target);
    }
  }
  return found;
}

}  // namespace

bool has_rdma_device() {
  glob_t found{};
  const int result = ::glob("/dev/infiniband/uverbs*", GLOB_NOSORT, nullptr, &found);
  ::globfree(&found);
  return result == 0 || ::access("/dev/cxi0", F_OK) == 0 || ::access("/dev/hfi1_0", F_OK) == 0;
}

Overlay::Overlay(std::vector<char*>& storage, bool small_queues)
    : storage_(storage), original_(environ) {
  for (char** entry = environ; entry && *entry; ++entry) as_made_.push_back(*entry);
  const auto add = [&](std::string_view assignment) {
    const std::string name(assignment.substr(0, assignment.find('=')));
    if (!std::getenv(name.c_str())) as_made_.push_back(const_cast<char*>(assignment.data()));
  };
  std::ranges::for_each(taming_variables, add);
  if (takes_library_of_build()) add("FI_PROVIDER_PATH=" SHOAL_LIBFABRIC_FOLDER "/libfabric");
  if (small_queues) add("FI_UNIVERSE_SIZE=64");
  if (fork_parts_pinned_pages()) add("RDMAV_FORK_SAFE=1");
  as_made_.push_back(nullptr);
  storage_ = as_made_;
  environ = storage_.data();
}

// If somebody has changed the environment meanwhile, it stays as it is, for ever.
Overlay::~Overlay() {
  if (environ != storage_.data()) return;
  if (storage_ == as_made_) {
    environ = original_;
  } else {
    new (std::nothrow) std::vector<char*>(std::move(storage_));
  }
}

NewDescriptors::NewDescriptors() : before_(nameless_descriptors()) {}

std::vector<int> NewDescriptors::claim() const {
  std::vector<int> claimed;
  for (const auto& descriptor : nameless_descriptors()) {
    if (before_.contains(descriptor)) continue;
    ::fcntl(descriptor.first, F_SETFD, FD_CLOEXEC);
    claimed.push_back(descriptor.first);
  }
  return claimed;
}

void NewDescriptors::close_socket_pairs() const {
  for (const int descriptor : claim()) {
    sockaddr peer{};
    socklen_t bytes = sizeof peer;
    const bool has_peer = ::getpeername(descriptor, &peer, &bytes) == 0;
    if (has_peer && peer.sa_family == AF_UNIX && bytes == sizeof peer.sa_family)
      ::close(descriptor);
  }
}

Library::Library() {
  const KeptHandlers kept;
  handle_ = ::dlopen(takes_library_of_build() ? library_of_build : "libfabric.so.1",
                     RTLD_NOW | RTLD_LOCAL);
  if (!handle_) fail(ErrorClass::other, "cannot load libfabric: {}", ::dlerror());
}

Library::~Library() {
  const KeptHandlers kept;
  const Handle verbs = if_loaded("libibverbs.so.1");
  const std::vector<void*> devices = devices_of_connection_manager();
  ::dlclose(handle_);
  // If it is still there, the program uses it, and the devices are the program's.
  if (if_loaded(connection_manager)) return;
  if (const auto close_device = function_in<int(void*)>(verbs, "ibv_close_device")) {
    std::ranges::for_each(devices, close_device);
  }
}

void* Library::symbol(const char* name) const {
  void* const found = ::dlsym(handle_, name);
  if (!found) fail(ErrorClass::other, "{} has no {}", path(), name);
  return found;
}

std::string Library::path() const {
  const link_map* object = nullptr;
  ::dlinfo(handle_, RTLD_DI_LINKMAP, &object);
  return object->l_name;
}

}  // namespace shoal::transport::ofi
