// From the frames of a control::Stack to functions, files and lines.
#pragma once

#include <list>
#include <map>
#include <optional>

#include "control/explanations.hpp"
#include "runtime/io/event_loop.hpp"

namespace shoal::runtime {

// What is not known is empty, or 0.
struct SourcePlace {
  std::string function;
  std::string file;
  std::uint32_t line = 0;
  std::string object;  // such as "/usr/lib/libm.so.6+0x1f40"

  // Such as "main (ring.c:12)".
  std::string words() const;
};

class SourcePlaces {
 public:
  void want(const control::Stack& stack);
  // The input of shoal-lines, and its output.
  std::string query() const;
  void learn(std::string_view answer);

  // From the innermost, and without the C library's frames that start a program or a thread.
  std::vector<SourcePlace> of(const control::Stack& stack) const;

 private:
  std::map<std::string, std::vector<SourcePlace>> frames_;
};

// Runs shoal-lines beside the event loop. If that fails or is slow, places stay unknown.
class PlaceFinder {
 public:
  using OnFound = std::function<void(const SourcePlaces& places)>;

  explicit PlaceFinder(EventLoop& loop) : loop_(loop) {}

  // It calls back from the loop. Searches run one at a time, in order.
  void find(SourcePlaces places, OnFound on_found);

 private:
  struct Search {
    SourcePlaces places;
    OnFound on_found;
  };

  void begin();
  void start_program();
  void read_answer();
  void end();

  EventLoop& loop_;
  std::list<Search> searches_;
  std::optional<Descriptor> output_;
  std::string answer_;
  Timer deadline_{loop_};
};

}  // namespace shoal::runtime
