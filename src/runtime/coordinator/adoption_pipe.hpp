// The coordinator's answers to a rank 0 that has started it. See control/adoption.hpp.
#pragma once

#include <map>
#include <string>

#include "base/ids.hpp"
#include "runtime/io/event_loop.hpp"

namespace shoal::runtime {

class AdoptionPipe {
 public:
  // `on_hang_up` runs when rank 0's process has ended.
  AdoptionPipe(EventLoop& loop, std::size_t hosts, Callback on_hang_up);

  void send_summons(const std::string& summons) { send(summons); }
  // They are sent together, when every host has one.
  void note_socket(HostId host, const std::string& name);

 private:
  void send(const std::string& answer);

  Descriptor pipe_;
  const std::size_t hosts_;
  std::map<HostId, std::string> sockets_;
};

}  // namespace shoal::runtime
