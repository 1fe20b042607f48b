// A process moves after its main thread has called pthread_exit.
#include <cstdlib>

#include "rig/watching.hpp"

namespace shoal::rig {
namespace {

TEST(EndedMain, TheOtherThreadsMoveAgainAndAgain) {
  std::atomic<bool> moved = false;
  const Sleeper other([&] { wait_until([&] { return moved.load(); }); });
  hop_every_way();
  must_hop({.on_this_thread = true});
  moved = true;
}

}  // namespace
}  // namespace shoal::rig

int main(int count, char** words) {
  testing::InitGoogleTest(&count, words);
  std::thread([main = ::pthread_self()] {
    ::pthread_join(main, nullptr);
    std::exit(RUN_ALL_TESTS());
  }).detach();
  ::pthread_exit(nullptr);
}
