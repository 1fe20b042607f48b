// Where the program's threads leave callbacks and petitions for the job. It is apart from the gate,
// so that any thread may use it at any thread level, and it outlives MPI_Finalize.
#pragma once

#include <condition_variable>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <string_view>
#include <vector>

#include "control/rank_messages.hpp"

namespace shoal::rank {

enum class Occasion : std::uint8_t {
  before_pause,
  after_pause,
  before_move,
  after_move,
  before_checkpoint,
  after_checkpoint,
  after_restart,
};

class Desk {
 public:
  using Hook = std::function<void(Occasion occasion)>;
  using NoticeCallback = std::function<void(std::string_view data)>;

  // For the program, without the gate.

  void add_hook(Hook hook);
  // It replaces the tag's callback; an empty one removes it.
  void set_notice_callback(int tag, NoticeCallback callback);
  // Waits for the operation's end. Throws an Error if there is no job to ask, or from a callback.
  control::Outcome petition(control::Wish wish);
  // The same in two parts, for a caller that waits in its own way.
  std::uint64_t submit(control::Wish wish);
  std::optional<control::Outcome> collect(std::uint64_t ticket);

  // For the rank.

  bool has_hooks();
  // BEFORE hooks run in the reverse of the order in which they were added, as pthread_atfork's do.
  void run_hooks(Occasion occasion);
  bool has_notice_callback(int tag);
  void run_notice_callback(int tag, std::string_view data);

  // `ring` is to bring a call of take_petitions().
  void open(std::function<void()> ring);
  // Later petitions fail for this reason, and so do those that wait.
  void close(const char* reason);
  std::vector<control::Petition> take_petitions();
  void answer(const control::Verdict& verdict);
  // A new coordinator knows of no petition. The one with this ticket led to the checkpoint, and is
  // not made again.
  void restarted(std::uint64_t ticket);

 private:
  struct Pending {
    control::Wish wish;
    bool taken = false;
    std::optional<control::Outcome> outcome = {};
  };

  std::optional<control::Outcome> take_outcome(std::uint64_t ticket);

  std::mutex mutex_;
  std::condition_variable answered_;
  std::vector<Hook> hooks_;
  // How many heard the BEFORE event. One that was added since has nothing to undo.
  std::size_t warned_of_pause_ = 0;
  std::size_t warned_of_image_ = 0;
  std::map<int, NoticeCallback> notice_callbacks_;
  std::function<void()> ring_;
  const char* closed_because_ = "it was called before MPI_Init";
  std::uint64_t last_ticket_ = 0;
  std::map<std::uint64_t, Pending> pending_;
};

}  // namespace shoal::rank
