#include "runtime/daemon/tether.hpp"

#include <sys/socket.h>

#include <array>
#include <cerrno>
#include <cstring>
#include <optional>

namespace shoal::runtime {

// Outlives its Tether while a callback runs. `socket` is empty once it is closed.
struct Tether::State : std::enable_shared_from_this<State> {
  void catch_up() {
    const auto self = shared_from_this();
    while (socket) {
      std::array<char, 4096> buffer;
      const ssize_t size = ::recv(socket->get(), buffer.data(), buffer.size(), 0);
      if (size < 0 && errno == EAGAIN) return socket->when_readable([this] { catch_up(); });
      if (size <= 0) return close();
      incoming.append(buffer.data(), size);
      deliver();
    }
  }

  void deliver() {
    image::TetherMessage message;
    while (socket && incoming.size() >= sizeof message) {
      std::memcpy(&message, incoming.data(), sizeof message);
      if (message.text_bytes > image::TetherMessage::text_bytes_max) return close();
      if (incoming.size() < sizeof message + message.text_bytes) return;
      const std::string words = incoming.substr(sizeof message, message.text_bytes);
      incoming.erase(0, sizeof message + message.text_bytes);
      on_word(message, words);
    }
  }

  void close() {
    socket.reset();
    on_closed();
  }

  std::optional<Descriptor> socket;
  OnWord on_word;
  Callback on_closed;
  std::string incoming;
};

Tether::Tether(EventLoop& loop, Fd socket, OnWord on_word, Callback on_closed)
    : state_(std::make_shared<State>()) {
  state_->on_word = std::move(on_word);
  state_->on_closed = std::move(on_closed);
  state_->socket.emplace(loop, std::move(socket)).when_readable([state = state_.get()] {
    state->catch_up();
  });
}

Tether::~Tether() { state_->socket.reset(); }

void Tether::say(image::Word word) {
  const image::TetherMessage message{word};
  if (state_->socket) ::send(state_->socket->get(), &message, sizeof message, MSG_NOSIGNAL);
}

void Tether::catch_up() { state_->catch_up(); }

Fd Tether::release() {
  Fd socket = state_->socket ? state_->socket->release() : Fd();
  state_->socket.reset();
  return socket;
}

}  // namespace shoal::runtime
