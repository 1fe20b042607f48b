// libfabric as a loaded library, kept from changing the process around it.
#pragma once

#include <memory>
#include <set>
#include <string>
#include <vector>

namespace shoal::transport::ofi {

// Whether this host has an RDMA device. It only looks at /dev.
bool has_rdma_device();

// While it lives, the environment also has the variables by which libfabric is tamed, where the
// user has not set them. setenv() is no way to do that: the program's other threads may be reading
// the environment, and its children would inherit them.
class Overlay {
 public:
  // Another thread may still be reading `storage` when the overlay has ended.
  Overlay(std::vector<char*>& storage, bool small_queues);
  Overlay(const Overlay&) = delete;
  ~Overlay();

 private:
  std::vector<char*>& storage_;
  std::vector<char*> as_made_;
  char** original_;
};

// Finds the sockets and event descriptors that are made while it lives, for libfabric names none.
// One that another thread makes just then is taken for libfabric's.
class NewDescriptors {
 public:
  NewDescriptors();

  // It marks them close-on-exec, as libfabric does not.
  std::vector<int> claim() const;
  // The verbs provider leaves one open when it fails to make a queue.
  void close_socket_pairs() const;

 private:
  std::set<std::pair<int, std::string>> before_;
};

class Library {
 public:
  // Throws an Error.
  Library();
  Library(const Library&) = delete;
  // Also closes the devices that librdmacm has opened, which it would keep for ever.
  ~Library();

  // Throws an Error if there is none.
  void* symbol(const char* name) const;
  std::string path() const;

 private:
  void* handle_ = nullptr;
};

}  // namespace shoal::transport::ofi
