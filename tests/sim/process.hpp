// A process as its daemon sees it: a model of the saver and the restorer, which speak as in
// image/tether.hpp and may fail at any point. It checks that only one process ever runs a rank.
#pragma once

#include "image/tether.hpp"
#include "rank.hpp"
#include "rank/succession.hpp"

namespace shoal::sim {

template <class Down, class Up = Down>
struct Socket {
  explicit Socket(Post& post) : down(post), up(post) {}
  Line<Down> down;
  Line<Up> up;
};

using Tether = Socket<image::Word>;

// An image goes up, and the answer to its offer comes down.
struct Piece {
  enum class Kind : std::uint8_t { offer, memory, last };
  Kind kind;
  std::uint64_t moment = 0;
};
using ImageStream = Socket<bool, Piece>;

struct Descriptors {
  ImageStream* stream = nullptr;
  Tether* tether = nullptr;
};

struct Letter {
  control::ToRank message;
  Descriptors descriptors = {};
};

class Process {
 public:
  Process(World& world, std::uint32_t index);

  // One of these two begins its life.
  void run_program();
  void rebuild(Descriptors descriptors);

  void end(int signal);
  bool is_gone() const { return gone_; }
  bool is_whole() const { return whole_; }
  int signal() const { return signal_; }
  // A candidate's number, until it is promoted.
  std::uint32_t rank() const { return rank_; }
  void promote(std::uint32_t index) { rank_ = index; }

  // For its rank.
  void start_survey();
  void start_offer(control::OperationId operation);
  void start_copy();
  void stop_and_copy();
  void drop_image(control::OperationId operation);

  Socket<Letter, control::FromRank> link;

 private:
  Rank& memory() { return *world_.ranks[rank_]; }
  void read_link(Letter letter);
  void later(Post::Event event);
  void await_word(const std::function<void(image::Word)>& then);
  void copy_the_rest();
  void await_verdict(const Rank::Failures& failures);
  void await_go(std::uint64_t moment);

  World& world_;
  std::uint32_t rank_;
  rank::Inheritance inheritance_;
  std::map<control::OperationId, Descriptors> given_;
  Descriptors open_;
  bool whole_ = false;
  bool gone_ = false;
  int signal_ = 0;
};

}  // namespace shoal::sim
