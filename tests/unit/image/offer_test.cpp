#include "image/offer.hpp"

#include <gtest/gtest.h>
#include <sys/mman.h>
#include <sys/socket.h>

#include <thread>

#include "base/error.hpp"
#include "base/fd.hpp"

namespace shoal::image {
namespace {

const Offer sample_offer{
    {"AVX2"}, {{"/lib/a b.so", 7, {1, 2}}, {"/lib/c.so", 9, {3}}}, {{"/data", W_OK}}};

template <class Taker>
Answer answer_of(Taker taker) {
  int ends[2];
  EXPECT_EQ(::socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
  const Fd near(ends[0]);
  const Fd far(ends[1]);
  const std::jthread thread([&] {
    EXPECT_EQ(encode(read_offer(far.get())), encode(sample_offer));
    taker(far.get());
  });
  return make_offer(near.get(), sample_offer);
}

TEST(Offer, IsAcceptedWithTheFilesHeld) {
  const Answer answer = answer_of([](int stream) { accept_offer(stream, {false, true}); });
  EXPECT_TRUE(answer.refusal.empty());
  EXPECT_EQ(answer.held, std::vector<bool>({false, true}));
}

TEST(Offer, IsRefusedWithReasons) {
  const Answer answer = answer_of([](int stream) { refuse_offer(stream, {"one", "two"}); });
  EXPECT_EQ(answer.refusal, std::vector<std::string>({"one", "two"}));
}

TEST(Offer, CutShortAnywhereIsAnError) {
  const std::vector<std::uint8_t> whole = encode(sample_offer);
  EXPECT_EQ(decode_offer(whole).files.at(0).path, "/lib/a b.so");
  for (std::size_t size = 0; size < whole.size(); ++size) {
    EXPECT_THROW(decode_offer(std::span(whole).first(size)), Error) << size;
  }
}

TEST(Offer, UnmetNeedsAreNamed) {
  const std::vector<std::string> reasons =
      unmet_needs({{"SSE9"}, {}, {{"/", R_OK}, {"/no/such/file", R_OK}}}, "b");
  ASSERT_EQ(reasons.size(), 2U);
  EXPECT_NE(reasons[0].find("that b lacks: SSE9"), std::string::npos);
  EXPECT_NE(reasons[1].find("/no/such/file, which cannot be opened on b"), std::string::npos);
}

TEST(Offer, AFileThatChangesInPlaceNoLongerHasItsContents) {
  const Fd file(::memfd_create("library", 0));
  const std::string path = text("/proc/self/fd/{}", file.get());
  ASSERT_EQ(::write(file.get(), "old", 3), 3);
  const MappedFile mapped{path, 3, digest_of(file.get())};
  EXPECT_TRUE(has_contents(path, mapped));
  ASSERT_EQ(::pwrite(file.get(), "new", 3, 0), 3);
  EXPECT_FALSE(has_contents(path, mapped));
  EXPECT_FALSE(has_contents("/no/such/file", mapped));
}

}  // namespace
}  // namespace shoal::image
