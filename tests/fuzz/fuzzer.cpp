// fuzzer --target=NAME [--seeds=FOLDER] LIBFUZZER_ARGUMENTS...; with no target it lists them.
#include <array>
#include <cstdio>
#include <fstream>

#include "targets.hpp"

namespace shoal::fuzz {
namespace {

constexpr std::array all_targets{&wire,       &handshake, &control_messages, &command, &host_file,
                                 &checkpoint, &port};
const Target* chosen = nullptr;

// libFuzzer leaves flags with two dashes alone.
std::string flag_value(std::span<char*> words, std::string_view flag) {
  for (const std::string_view word : words) {
    if (word.starts_with(flag)) return std::string(word.substr(flag.size()));
  }
  return {};
}

void choose(std::span<char*> words) {
  for (const Target* const target : all_targets) {
    if (target->name == flag_value(words, "--target=")) chosen = target;
  }
  if (!chosen) {
    for (const Target* const target : all_targets) std::puts(std::string(target->name).c_str());
    std::exit(words.size() == 1 ? 0 : 2);
  }
  const std::string folder = flag_value(words, "--seeds=");
  if (folder.empty()) return;
  int number = 0;
  for (const std::string& seed : chosen->seeds()) {
    chosen->feed(as_input(seed));
    std::ofstream(text("{}/seed-{}", folder, ++number)) << seed;
  }
}

}  // namespace
}  // namespace shoal::fuzz

extern "C" int LLVMFuzzerInitialize(int* count, char*** words) {
  shoal::fuzz::choose({*words, static_cast<std::size_t>(*count)});
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) try {
  shoal::fuzz::chosen->feed({data, size});
  return 0;
} catch (const shoal::Error&) {
  return 0;
}
