#include "runtime/rank_environment.hpp"

#include <gtest/gtest.h>

#include "scratch_folder.hpp"

namespace shoal::runtime {
namespace {

Environment of_rank(const Environment& own, const std::string& prefix = "/new prefix") {
  const Application application{{"program"}, {{"B", "program"}}, "/folder", {"WITHHELD"}};
  const Environment job{{"A", "job"}, {"B", "job"}, {"WITHHELD", "job"}};
  return rank_environment(own, job, application, {}, prefix);
}

TEST(RankEnvironment, LaysProgramOverJobOverHost) {
  Environment environment = of_rank({{"A", "host"}, {"B", "host"}, {"C", "host"}, {"PWD", "/"}});
  EXPECT_EQ(environment["A"] + environment["B"] + environment["C"], "jobprogramhost");
  EXPECT_EQ(environment["PWD"], "/folder");
  EXPECT_FALSE(environment.contains("WITHHELD"));
}

TEST(RankEnvironment, KeepsTheUsersAuditorsAndTunables) {
  Environment environment = of_rank({{"LD_AUDIT", "/mine.so"}, {"GLIBC_TUNABLES", "a.b=1"}});
  EXPECT_EQ(environment["LD_AUDIT"], "/new prefix/lib/shoal/libshoal-loader.so:/mine.so");
  EXPECT_EQ(environment["GLIBC_TUNABLES"], "glibc.rtld.optional_static_tls=16384:a.b=1");
}

TEST(RankEnvironment, PreloadsTheShimOnceAfterTheUsersLibraries) {
  EXPECT_EQ(of_rank({})["LD_PRELOAD"], "libshoal-shim.so");
  EXPECT_EQ(of_rank({{"LD_PRELOAD", "a.so libshoal-shim.so:b.so"}})["LD_PRELOAD"],
            "a.so:b.so:libshoal-shim.so");
}

TEST(RankEnvironment, InheritsNothingFromAnEnclosingJob) {
  Environment enclosing = of_rank({}, "/old");
  enclosing.insert({{"SHOAL_DAEMON", "socket"}, {"PMI_FD", "5"}, {"PMIX_NAMESPACE", "job"}});
  EXPECT_EQ(of_rank(enclosing), of_rank({}));
}

TEST(RankEnvironment, RefusesAPrefixThatGlibcWouldPassOver) {
  for (const std::string& prefix : {std::string("/a:b"), '/' + std::string(230, 'a')}) {
    EXPECT_TRUE(error_of([&] { of_rank({}, prefix); }).starts_with("Shoal cannot run from /a"));
  }
}

}  // namespace
}  // namespace shoal::runtime
