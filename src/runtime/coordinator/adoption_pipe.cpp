#include "runtime/coordinator/adoption_pipe.hpp"

#include "control/adoption.hpp"
#include "runtime/io/blocking.hpp"
#include "runtime/io/child.hpp"

namespace shoal::runtime {

// With a duplicate, because the pipe must stay open until this process ends.
AdoptionPipe::AdoptionPipe(EventLoop& loop, std::size_t hosts, Callback on_hang_up)
    : pipe_(loop, duplicate(control::adoption_descriptor)), hosts_(hosts) {
  pipe_.when_readable(std::move(on_hang_up));
}

void AdoptionPipe::note_socket(HostId host, const std::string& name) {
  if (!sockets_.emplace(host, name).second || sockets_.size() != hosts_) return;
  for (const auto& [id, socket] : sockets_) send(socket);
}

// It may wait for rank 0, which needs nothing of us before it reads on.
void AdoptionPipe::send(const std::string& answer) {
  const auto length = static_cast<std::uint32_t>(answer.size());
  write_all(pipe_.get(),
            std::string(reinterpret_cast<const char*>(&length), sizeof length) + answer);
}

}  // namespace shoal::runtime
