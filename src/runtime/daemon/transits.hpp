// The images that are on their way out of this host's ranks, or into new processes here: a daemon's
// side of control/transit_messages.hpp. It does no I/O.
//
// A rank has at most one transit each way, and both if it moves to the host where it is. A failure
// is reported once. A new process that fails is killed and forgotten, but a parked one waits on for
// Release or Leave, because only the coordinator knows which of the two may run.
#pragma once

#include <map>

#include "control/daemon_messages.hpp"
#include "image/tether.hpp"

namespace shoal::runtime {

struct TransitKey {
  enum class Way : std::uint8_t { out, in };

  control::OperationId operation = 0;
  std::uint32_t index = 0;
  Way way = Way::out;

  auto operator<=>(const TransitKey&) const = default;
};

// All that Transits does to the world. None of these may call back into it. "-> x" names the event
// that follows; failed() may come in its place, and an effect may throw an Error to the same end.
class TransitEffects {
 public:
  virtual void report(control::Report report) = 0;
  // As for StepFor: if the rank is not there, it is answered in its name.
  virtual void pass_step(std::uint32_t index, const control::Step& step) = 0;
  // Writes to the tether, if there is one yet. What the process says there -> heard().
  virtual void say(TransitKey key, image::Word word) = 0;
  // Shuts the stream down and lets go of the tether; what was said is still read. A new process is
  // killed, unless it was adopted. No event follows, and the key may be one that holds nothing.
  virtual void close(TransitKey key) = 0;

  // Out.

  // Why the rank cannot leave its process, as far as its daemon knows; it completes "rank N ...".
  virtual std::string obstacle(std::uint32_t index) = 0;
  // -> connected()
  virtual void dial(TransitKey key, const control::Doorway& doorway) = 0;
  // Makes a stream whose other end goes to store_image() -> stored()
  virtual void start_storing(TransitKey key, const control::transit::Save& order) = 0;
  // Passes the step to the rank with the stream and a new tether. It fills in `streams`.
  virtual void offer(TransitKey key, control::step::Offer offer) = 0;
  // What was written can still be read, and a process that writes more fails.
  virtual void end_stream(TransitKey key) = 0;
  // Of a parked rank, which still gets it.
  virtual control::UnreadInput copy_input(std::uint32_t index) = 0;
  // From now on the process's end is no news.
  virtual void disown(std::uint32_t index) = 0;
  // Sends the rank's last output and forgets it. The caller fills in `bytes`.
  virtual control::transit::Departed remove_rank(std::uint32_t index) = 0;

  // In.

  // Waits for a caller, and answers its offer -> examined(), unless it is refused.
  virtual control::Doorway open_doorway(TransitKey key, const control::Newcomer& newcomer) = 0;
  // -> examined(). The image is then fed to the restorer, once that is started.
  virtual void examine(TransitKey key, const control::transit::Restore& order) = 0;
  virtual void start_restorer(TransitKey key) = 0;
  // The new process has had `go`. It becomes the rank, and its tether its link, with Arrived.
  virtual control::transit::Settled adopt(TransitKey key, const control::transit::Go& order,
                                          bool restarted) = 0;

 protected:
  ~TransitEffects() = default;
};

class Transits {
 public:
  explicit Transits(TransitEffects& effects) : effects_(effects) {}

  void obey(const control::TransitOrder& order);

  // Events. One for a transit that is over is dropped.
  void connected(TransitKey key);
  void examined(TransitKey key);
  void stored(TransitKey key, const control::ImageRecord& image);
  void advanced(TransitKey key, std::uint64_t image_bytes);
  // Any word of the process's but `remark`, which is for the user.
  void heard(TransitKey key, image::Word word, std::uint64_t image_bytes = 0,
             const std::string& words = {});
  // The process has closed its tether, or has ended.
  void hung_up(TransitKey key);
  // Its exit is reported, so it cannot depart any more.
  void rank_exited(std::uint32_t index);
  void failed(TransitKey key, const std::string& cause);

  // Lets go of all, for the job's end.
  void clear();
  bool empty() const { return transits_.empty(); }

 private:
  enum class State : std::uint8_t {
    // Out.
    dialling,
    offered,  // the rank runs, and may copy its memory meanwhile
    parked,   // for a checkpoint, until Write
    copying,
    copied,
    failed,
    leaving,
    // In.
    examining,
    examined,  // where a dry run ends
    rebuilding,
    ready,
    rewinding,
  };
  struct Transit {
    State state;
    bool checkpoint = false;
    bool dry_run = false;
    std::uint64_t image_bytes = 0;
  };
  using What = decltype(control::TransitReport::what);

  void take(TransitKey key, const control::transit::Expect& order);
  void take(TransitKey key, const control::transit::Depart& order);
  void take(TransitKey key, const control::transit::Save& order);
  void take(TransitKey key, const control::transit::Restore& order);
  void take(TransitKey key, const control::transit::Write& order);
  void take(TransitKey key, const control::transit::Rewind& order);
  void take(TransitKey key, const control::transit::Leave& order);
  void take(TransitKey key, const control::transit::Go& order);
  void take(TransitKey key, const control::transit::Release& order);

  bool may_offer(TransitKey key);
  void hear_old_process(TransitKey key, Transit& transit, image::Word word,
                        const std::string& words);
  void hear_new_process(TransitKey key, Transit& transit, image::Word word,
                        const std::string& words);
  bool advance(TransitKey key, State from, State to);
  void require(TransitKey key, State from, State to);
  void answer_for_rank(TransitKey key, control::step::Kind kind, std::vector<std::string> failures);
  void let_go(TransitKey key);
  void report(TransitKey key, const What& what);
  template <class Action>
  void attempt(TransitKey key, Action action);

  TransitEffects& effects_;
  std::map<TransitKey, Transit> transits_;
};

}  // namespace shoal::runtime
