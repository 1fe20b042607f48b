// What a process holds outside its memory and threads: descriptors and what is behind them, locks,
// its folder, umask and limits. Only the constructor and survey() allocate, and nothing throws.
#pragma once

#include <memory>

#include "image/offer.hpp"
#include "image/parked.hpp"
#include "image/saver.hpp"

namespace shoal::image {

class Belongings {
 public:
  explicit Belongings(const SaveOptions& options);
  ~Belongings();

  // While the threads run: what stands in the way, children too, and what another host must have.
  void survey(Obstacles& obstacles, std::vector<NeededPath>& needed) const;

  // With the threads parked, in this order. The process is left able to go on as it was.

  // Looks again, and records all in memory that is part of the image.
  bool record(Obstacles& obstacles);
  // The contents of the files that travel. They follow the memory in the stream.
  bool send_contents(int stream, int tether, std::uint64_t& image_bytes, Obstacles& obstacles);

  // In the new process, in this order.

  // Reads the contents, and puts every descriptor in its place. The process has five at the start;
  // `stream` and `tether` get new numbers if theirs are needed.
  bool restore(int& stream, int& tether, Obstacles& obstacles);
  // Only after a checkpoint. It tells of each file that it changes, in a `remark` on the tether.
  bool rewind(int tether, Obstacles& obstacles);
  // After `go`, when the old process has gone: takes the locks, and starts the timers.
  bool take_over(Obstacles& obstacles);

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace shoal::image
