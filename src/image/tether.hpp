// The tether: a Unix stream socket between a daemon and a process that is being saved or rebuilt.
// That process cannot allocate, so it speaks in fixed words. It ends itself if the tether breaks
// while it waits for a word.
//
//   saved    -> parked   <- copy or resume   -> progress... copied or failed   <- resume or leave
//   rebuilt  -> ready or failed   [<- rewind   -> remark... rewound or failed]   <- go
//
// The restorer includes this, so it holds no code.
#pragma once

#include <cstdint>

namespace shoal::image {

// Where the restorer finds them. Its standard three become the new process's.
inline constexpr int restorer_stream_descriptor = 3;
inline constexpr int restorer_tether_descriptor = 4;

enum class Word : std::uint32_t {
  // From the process.
  progress,  // also while it copies without stopping; a few a second at most
  parked,
  copied,
  ready,
  rewound,
  remark,  // with text for the user
  failed,  // with text: lines as in Obstacles
  // From the daemon.
  copy,
  resume,  // may be written at any time, and is read at the next wait
  leave,   // it closes its descriptors, the tether last, and exits
  rewind,  // cut its files back to their lengths at the checkpoint
  go,
};

struct TetherMessage {
  static constexpr std::uint32_t text_bytes_max = 8192;

  Word word = Word::progress;
  std::uint32_t text_bytes = 0;   // that follow
  std::uint64_t image_bytes = 0;  // sent so far, with `progress`, `parked` and `copied`
};

}  // namespace shoal::image
