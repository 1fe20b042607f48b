// Socket pairs that lead to no other process, with what is in them. Other sockets are refused.
#pragma once

#include <sys/time.h>

#include "image/belongings/descriptors.hpp"
#include "image/belongings/socket_facts.hpp"

namespace shoal::image {

class SocketPairs {
 public:
  explicit SocketPairs(Arena& arena) : arena_(arena), ends_(&arena) {}

  void look(const Descriptors& descriptors, Obstacles& obstacles);
  bool record(Obstacles& obstacles);
  bool restore(Obstacles& obstacles) const;

 private:
  struct End {
    const Descriptor* descriptor = nullptr;
    PairEnd state;
    std::pmr::vector<std::string_view> unread;
    int type = 0;
    int send_buffer_bytes = 0;
    int passes_credentials = 0;
    timeval receive_timeout{};
    timeval send_timeout{};
  };

  const End* peer_of(const End& end) const;
  bool copy_unread(End& end, Obstacles& obstacles);
  static bool refill(const End& end, int through);
  static bool install(const End& end, int socket, Obstacles& obstacles);

  Arena& arena_;
  std::pmr::vector<End> ends_;  // by inode
};

}  // namespace shoal::image
