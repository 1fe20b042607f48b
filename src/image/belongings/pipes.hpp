// Pipes that lead to no other process, with what is in them.
#pragma once

#include "image/belongings/descriptors.hpp"

namespace shoal::image {

class Pipes {
 public:
  explicit Pipes(Arena& arena) : arena_(arena), pipes_(&arena) {}

  void look(const Descriptors& descriptors, Obstacles& obstacles);
  bool record(Obstacles& obstacles);
  bool restore(Obstacles& obstacles) const;

 private:
  struct Pipe {
    SameFile ends;
    int capacity = 0;
    std::pmr::vector<std::string_view> unread;  // in one piece, unless it carries packets
  };

  bool copy_unread(Pipe& pipe, int reader);
  static bool rebuild(const Pipe& pipe, Obstacles& obstacles);

  Arena& arena_;
  std::pmr::vector<Pipe> pipes_;
};

}  // namespace shoal::image
