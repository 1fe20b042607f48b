#include "engine/news.hpp"

#include <algorithm>
#include <bit>

#include "engine/core.hpp"

namespace shoal::engine {
namespace {

struct NotePiece {
  Envelope envelope;
  std::uint32_t ticket = 0;
};
using NotePieceBytes = std::array<std::uint8_t, sizeof(NotePiece)>;

}  // namespace

void News::send_note(Peer& to, std::span<const std::uint8_t> note) {
  if (to.link.is_gone()) return tell_of_end(to);
  while (!note.empty()) {
    NotePieceBytes bytes{};
    const std::size_t size = std::min(note.size(), bytes.size());
    std::ranges::copy(note.first(size), bytes.begin());
    const auto [envelope, ticket] = std::bit_cast<NotePiece>(bytes);
    core_.sender.send_control(to, {.kind = FrameKind::note,
                                   .envelope = envelope,
                                   .ticket = ticket,
                                   .bytes = std::ssize(note)});
    note = note.subspan(size);
  }
}

void News::on_piece(Peer& from, const Frame& frame) {
  std::vector<std::uint8_t>& note = from.in.note;
  if (frame.bytes > note_bytes_max - std::ssize(note)) {
    core_.protocol_error(from, "a note that is too long");
  }
  const auto bytes = std::bit_cast<NotePieceBytes>(NotePiece{frame.envelope, frame.ticket});
  note.insert(note.end(), bytes.begin(),
              bytes.begin() + std::min(Count{frame.bytes}, std::ssize(bytes)));
  if (frame.bytes <= std::ssize(bytes)) add({Item::Kind::note, from.id, std::exchange(note, {})});
}

void News::tell_of_end(const Peer& peer) {
  add({peer.link.state == Link::State::lost ? Item::Kind::lost : Item::Kind::finalized, peer.id});
}

void News::add(Item item) {
  if (!listener) return;
  items_.push_back(std::move(item));
  if (!bell_.done()) return;
  core_.begin(bell_);
  bell_.observer = this;
  core_.finish(bell_);
}

void News::transfer_done(Transfer&) {
  for (const auto& [kind, process, note] : std::exchange(items_, {})) {
    if (!listener) return;
    switch (kind) {
      case Item::Kind::note: listener->note_came(process, note); break;
      case Item::Kind::job_gone: listener->job_gone(process.job); break;
      default: listener->peer_gone(process, kind == Item::Kind::lost);
    }
  }
}

}  // namespace shoal::engine
