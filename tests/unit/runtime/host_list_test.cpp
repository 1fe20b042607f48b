#include "runtime/host_list.hpp"

#include <gtest/gtest.h>

#include "scratch_folder.hpp"

namespace shoal::runtime {
namespace {

using namespace std::string_literals;

std::string shown(const HostList& list) {
  std::string result;
  for (const HostSpec& host : list.hosts()) {
    result += text("{}:{}{} ", host.name, host.slots, host.spare ? "s" : "");
  }
  return result;
}

std::string read_file(const std::string& content) {
  const ScratchFolder folder;
  HostList list;
  try {
    list.add_file(folder.write("hosts", content));
  } catch (const Error& error) {
    return std::string(error.what()).substr(folder.path().size() + 1);
  }
  return shown(list);
}

std::string as_utf16(const std::string& ascii) {
  std::string bytes = "\xff\xfe";
  for (const char letter : ascii) bytes += {letter, '\0'};
  return bytes;
}

TEST(HostFile, ReadsTheSameHoweverItWasSaved) {
  for (const std::string& content : {
           "a:2\nb\nc:3 spare\n"s,
           "a:2\r\nb\r\nc:3 spare\r\n"s,
           "a:2\rb\rc:3 spare"s,
           "\xef\xbb\xbf"s + "a:2\n\xef\xbb\xbf" + "b\nc:3 spare",
           as_utf16("a:2\r\nb\r\nc:3 spare\r\n"),
           "# hosts\n\n\ta\tslots=2\t\n  \nb# second\nc cpu=3 SPARE # last"s,
           "a Slots = 2\nb : 1\nc spare CPU =3\n"s,
           "a\xc2\xa0slots=2\nb 1\nc 3 spare\n"s,
           "a\nb\nc spare\nA\nc:2\n"s,
           "a max_slots=2\nb slots=1 max-slots=4\nc:3 spare\n"s,
       }) {
    EXPECT_EQ(read_file(content), "a:2 b:1 c:3s ") << printable(content);
  }
}

TEST(HostFile, NamesThatShareTheirFirstLabelAreDistinct) {
  EXPECT_EQ(read_file("n.east\nn.west\nn\nme@n\n"), "n.east:1 n.west:1 n:1 me@n:1 ");
}

TEST(HostFile, AMistakeGetsFileLineAndCause) {
  for (const auto& [line, cause] : std::vector<std::pair<std::string, std::string>>{
           {"h:two", "the slot count of h: 'two' is not a whole number from 1 to 1048576"},
           {"h:-1", "the slot count of h: '-1' is not a whole number"},
           {"h:0", "the slot count of h: '0' is not a whole number"},
           {"h slots=2.5", "the slot count of h: '2.5' is not a whole number"},
           {"h:99999999999999999999", "the slot count of h: '99999999999999999999' is not"},
           {"h:", "the slot count of h is missing"},
           {"h slots=", "the slot count of h is missing"},
           {"h:2 slots=3", "the slot count of h is given twice"},
           {"h slot=2", "'slot' after the host h is not one of"},
           {"h i", "'i' after the host h is not one of"},
           {"h slots=3 max_slots=2", "h has more slots than its max_slots"},
           {"good:1048576", "good has more than 1048576 slots"},
           {":4", "the host's name is missing"},
           {"-oProxyCommand", "'-oProxyCommand' is not a host name: it begins with '-'"},
           {"h;ls", "'h;ls' is not a host name"},
           {"$(h)", "'$(h)' is not a host name"},
           {"h\x1b[2J", "'h\\x1b[2J' is not a host name"},
           {"h\0i"s, "'h\\x00i' is not a host name"},
           {std::string(256, 'h'), "the host name 'hhh"},
           {std::string(5000, 'h'), "a host's line is longer than 4096 bytes"},
       }) {
    const std::string expected = "hosts:3: " + cause;
    EXPECT_EQ(read_file("good\r\n\r\n" + line).substr(0, expected.size()), expected);
  }
}

TEST(HostFile, WhatIsNoHostFileIsRefused) {
  HostList list;
  EXPECT_EQ(read_file("# nothing\n"), "hosts names no host");
  EXPECT_EQ(error_of([&] { list.add_file("/dev/zero"); }),
            "cannot read '/dev/zero': it is larger than the limit of 64 MiB");
  EXPECT_EQ(error_of([&] { list.add_file("/"); }), "cannot read '/': Is a directory");
}

TEST(HostList, HasALimit) {
  HostList list;
  for (std::uint32_t index = 0; index < hosts_max; ++index) list.add({text("n{}", index)});
  EXPECT_EQ(error_of([&] { list.add({"more"}); }), "a job has at most 65536 hosts");
}

TEST(HostList, ReadsACommaList) {
  HostList list;
  list.add_list("a, b:4,a,");
  EXPECT_EQ(shown(list), "a:2 b:4 ");
  EXPECT_EQ(error_of([&] { list.add_list(" ,"); }), "the list of hosts is empty");
}

}  // namespace
}  // namespace shoal::runtime
