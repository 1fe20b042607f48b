#include "cli/compiler_wrapper.hpp"

#include <gtest/gtest.h>

#include <map>

#include "base/error.hpp"
#include "base/words.hpp"

namespace shoal::cli {
namespace {

std::string wrapped(const std::string& line,
                    const std::map<std::string, const char*>& variables = {},
                    Language language = Language::c, const std::string& prefix = "/p") {
  const auto lookup = [&](const char* name) {
    return variables.contains(name) ? variables.at(name) : nullptr;
  };
  const WrapperAction action = wrap_compiler({language, prefix, "", lookup}, split(line, " "));
  std::string command = "run";
  for (const std::string& word : action.command) command += ' ' + word;
  return action.answer.value_or(command);
}

TEST(CompilerWrapper, LinksOnlyWhenTheCompilerWould) {
  const std::string link = " -L/p/lib -Wl,-rpath,/p/lib -lmpi_abi";
  for (const std::string line : {"a.c -o a", "-MD a.c", "-Xlinker -E a.o", "-lmain"}) {
    EXPECT_EQ(wrapped(line), text("run cc -I/p/include {}{}", line, link));
  }
  for (const std::string line : {"-c a.c", "-E a.c", "a.c -S", "-MM a.c", "-v", "--version"}) {
    EXPECT_EQ(wrapped(line), "run cc -I/p/include " + line);
  }
}

TEST(CompilerWrapper, AnswersQueries) {
  EXPECT_EQ(wrapped("-show"), "cc -I/p/include -L/p/lib -Wl,-rpath,/p/lib -lmpi_abi");
  EXPECT_EQ(wrapped("-link-info"), wrapped("--showme"));
  EXPECT_EQ(wrapped("-show -c a.c -DA=\"$b\""), "cc -I/p/include -c a.c \"-DA=\\\"\\$b\\\"\"");
  EXPECT_EQ(wrapped("-compile-info"), "cc -I/p/include");
  EXPECT_EQ(wrapped("--showme:compile -mpi-abi=mpich"), "-I/p/include/shoal/mpich");
  EXPECT_EQ(wrapped("--showme:libdirs -mpi-abi=openmpi"), "/p/lib/shoal/openmpi");
  EXPECT_EQ(wrapped("-showme:link", {}, Language::c, "/a b"),
            "-L\"/a b/lib\" -Wl,\"-rpath,/a b/lib\" -lmpi_abi");
  EXPECT_THROW(wrapped("-mpi-abi=lam a.c"), Error);
}

TEST(CompilerWrapper, TheUserChoosesTheCompiler) {
  const std::string query = "-showme:command";
  EXPECT_EQ(wrapped(query, {{"MPICH_CC", "ccache gcc"}, {"OMPI_CC", "icx"}}), "ccache gcc");
  EXPECT_EQ(wrapped(query, {{"SHOAL_CC", "clang"}, {"MPICH_CC", "gcc"}}), "clang");
  EXPECT_EQ(wrapped(query + " -cc=tcc", {{"SHOAL_CC", "clang"}}), "tcc");
  EXPECT_EQ(wrapped(query, {{"SHOAL_CC", "clang"}}, Language::cxx), "c++");
  EXPECT_EQ(wrapped(query, {{"SHOAL_CXX", ""}, {"OMPI_CXX", "icpx"}}, Language::cxx), "icpx");
}

}  // namespace
}  // namespace shoal::cli
