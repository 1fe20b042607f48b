// What code may use while the process's threads are parked. One of them may hold any lock, so that
// code must not call malloc, stdio or the dynamic linker, and so must not throw.
#pragma once

#include <fmt/core.h>

#include <array>
#include <cstddef>
#include <memory_resource>
#include <string_view>

namespace shoal::image {

// By the name that /proc gives a descriptor or a mapping.
inline bool is_of_rdma_device(std::string_view name) {
  return name.starts_with("/dev/infiniband/") || name.starts_with("/dev/cxi") ||
         name.starts_with("/dev/hfi1") || name == "anon_inode:[infinibandevent]";
}

// Memory straight from the kernel, for std::pmr containers. It is all freed at the end, and is part
// of an image like any other memory.
class Arena final : public std::pmr::memory_resource {
 public:
  Arena() = default;
  Arena(const Arena&) = delete;
  ~Arena() override;

 private:
  struct Block {
    Block* previous;
    std::size_t bytes;
  };

  void* do_allocate(std::size_t bytes, std::size_t alignment) override;
  void do_deallocate(void*, std::size_t, std::size_t) override {}
  bool do_is_equal(const memory_resource& other) const noexcept override { return this == &other; }

  Block* newest_ = nullptr;
  std::size_t used_ = 0;
};

// Reasons why a process cannot be saved or rebuilt, a line each. A line completes "rank N ...", as
// in "has a TCP socket open (descriptor 5)". What does not fit is left out.
class Obstacles {
 public:
  // Returns false, for the caller to return.
  template <class... Args>
  bool add(fmt::format_string<Args...> pattern, Args&&... arguments) {
    return add_line(pattern, fmt::make_format_args(arguments...));
  }
  bool empty() const { return size_ == 0; }
  std::string_view lines() const { return {text_.data(), size_}; }  // each ends in '\n'

 private:
  bool add_line(fmt::string_view pattern, fmt::format_args arguments);

  std::array<char, 4096> text_{};
  std::size_t size_ = 0;
};

// What errno says, without the locale that strerror() may load.
const char* errno_text();

// Blocking, and through EINTR. They fail at the stream's end too, and raise no SIGPIPE.
bool send_all(int socket, const void* data, std::size_t bytes, int flags = 0);
bool receive_all(int socket, void* data, std::size_t bytes);

}  // namespace shoal::image
