// The checkpoint's format, with a made-up installation and made-up images.
#include <gtest/gtest.h>
#include <sys/socket.h>

#include <future>
#include <iterator>

#include "image/offer.hpp"
#include "runtime/checkpoint/image_file.hpp"
#include "runtime/checkpoint/layout.hpp"
#include "runtime/checkpoint/manifest.hpp"
#include "runtime/checkpoint/reader.hpp"
#include "runtime/checkpoint/writer.hpp"
#include "runtime/io/blocking.hpp"
#include "scratch_folder.hpp"

namespace shoal::runtime::checkpoint {
namespace {

namespace fs = std::filesystem;

#define EXPECT_SAYS(statement, words) \
  EXPECT_PRED_FORMAT2(testing::IsSubstring, words, error_of([&] { statement; }))

std::string whole_file(const Path& path) {
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

std::ptrdiff_t count_in(const Path& folder) {
  return std::distance(fs::directory_iterator(folder), {});
}

void ignore_advance(std::uint64_t) {}

class CheckpointFormat : public testing::Test {
 protected:
  CheckpointFormat() {
    install("first");
    spec.name = "job \xff";
    spec.applications = {{{"program", "argument"}, {{"A", "1"}}, "/work", {}}};
    spec.ranks.resize(2);
    offer.files = {mapped("library", "code")};
  }

  void install(const std::string& release) const {
    fs::remove_all(prefix);
    for (const std::string path : build_files) scratch.write("prefix/" + path, path + release);
    scratch.write("prefix/bin/unrelated", "");
    scratch.write("prefix/lib/shoal/mpich/libmpi.so.12", release);
    fs::create_symlink("libmpi.so.12", prefix / "lib/shoal/mpich/libmpich.so.12");
  }

  image::MappedFile mapped(const std::string& name, const std::string& contents) const {
    const std::string path = scratch.write(name, contents);
    return {path, contents.size(), image::digest_of(Fd(::open(path.c_str(), O_RDONLY)).get())};
  }

  control::ImageRecord store(const std::string& save, std::uint32_t index) const {
    std::array<int, 2> ends{};
    EXPECT_EQ(::socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()), 0);
    const auto rank = std::async(std::launch::async, [&] {
      const Fd stream(ends[0]);
      image::make_offer(stream.get(), offer);
      write_all(stream.get(), memory);
    });
    return store_image(Fd(ends[1]).get(), save, index, false, ignore_advance);
  }

  SavedJob write_images(CheckpointWriter& writer) const {
    SavedJob saved{7, writer.begin(folder, false), {}};
    for (const std::uint32_t index : {0, 1}) {
      saved.ranks.push_back({store(saved.folder, index), {"input", true}, {1 - index}});
    }
    return saved;
  }

  void save(CheckpointWriter& writer) const {
    writer.commit(spec, write_images(writer));
    writer.tidy();
  }
  void save() const {
    CheckpointWriter writer(prefix);
    save(writer);
  }

  Path carried_prefix() const { return carried_program(folder).parent_path().parent_path(); }
  JobSpec read() const { return read_checkpoint(folder, carried_prefix()); }

  static std::vector<std::string> examine(const JobSpec& job) {
    return examine_image(job.restart->folder, job.restart->ranks[1].image, "host", ignore_advance);
  }

  std::string fed(const JobSpec& job) const {
    const std::string path = scratch.write("fed", "");
    feed_image(Fd(::open(path.c_str(), O_WRONLY)).get(), job.restart->folder,
               job.restart->ranks[1].image, ignore_advance);
    return whole_file(path);
  }

  ScratchFolder scratch;
  const Path prefix = scratch.path() + "/prefix";
  const Path folder = scratch.path() + "/a folder/saved";
  const Path pool = folder / store_name / pool_name;
  JobSpec spec;
  image::Offer offer;
  std::string memory = std::string(3 << 20, 'm') + "end";
};

TEST_F(CheckpointFormat, KeepsTheJobAndItsImages) {
  spec.stdin_rank = 1;
  spec.checkpoints = {"/elsewhere", std::chrono::minutes(10), SIGUSR1};
  spec.output = {OutputSpec::Label::tagged, "/logs"};
  save();
  const JobSpec job = read();
  EXPECT_EQ(job.name, spec.name);
  EXPECT_EQ(job.applications.at(0).command, spec.applications[0].command);
  EXPECT_EQ(job.stdin_rank, 1U);
  EXPECT_EQ(job.checkpoints.folder, "/elsewhere");
  EXPECT_EQ(job.checkpoints.period, spec.checkpoints.period);
  EXPECT_EQ(job.checkpoints.signal, SIGUSR1);
  EXPECT_EQ(job.output.label, spec.output.label);
  EXPECT_EQ(job.output.file_prefix, "/logs");
  EXPECT_EQ(job.restart->id, 7U);
  const SavedRank& rank = job.restart->ranks.at(1);
  EXPECT_EQ(rank.input.bytes, "input");
  EXPECT_EQ(rank.companions, std::vector<std::uint32_t>{0});
  EXPECT_LT(rank.image.bytes, memory.size() / 100);
  EXPECT_TRUE(fed(job) == memory);
}

TEST_F(CheckpointFormat, AnImageOfAnyLengthComesBack) {
  for (const std::size_t length : {0, 1, 128 << 10, (128 << 10) + 1, 700'001}) {
    memory.resize(length);
    std::uint64_t state = 1;
    for (char& byte : memory)
      byte = static_cast<char>((state = state * 6364136223846793005 + 1) >> 56);
    save();
    EXPECT_TRUE(fed(read()) == memory) << length;
  }
}

TEST_F(CheckpointFormat, AMappedFileIsKeptOnceAndForAsLongAsItIsNeeded) {
  save();
  ASSERT_EQ(count_in(pool), 1);
  const Path copy = *fs::directory_iterator(pool);
  EXPECT_EQ(examine(read()), std::vector{offer.files[0].path});
  fs::create_hard_link(copy, scratch.path() + "/witness");

  scratch.write("library", "new code");
  save();
  EXPECT_EQ(fs::hard_link_count(copy), 2U);
  EXPECT_EQ(examine(read()), std::vector{copy.string()});

  offer.files = {mapped("library", "new code"), mapped("gone", "soon")};
  fs::remove(offer.files[1].path);
  save();
  EXPECT_FALSE(fs::exists(copy));
  EXPECT_EQ(examine(read()), (std::vector<std::string>{offer.files[0].path, ""}));
}

TEST_F(CheckpointFormat, TheNextCheckpointMendsWhatItReuses) {
  save();
  std::ofstream(carried_prefix() / "bin/shoal") << "spoilt";
  std::ofstream(fs::directory_iterator(pool)->path()) << "edoc";
  EXPECT_SAYS(read(), "bin/shoal' has 6 bytes, not 14");
  save();
  EXPECT_EQ(examine(read()).size(), 1U);
}

TEST_F(CheckpointFormat, CarriesTheBuildThatTheJobStartedWith) {
  CheckpointWriter writer(prefix);
  install("second");
  save(writer);
  EXPECT_EQ(whole_file(carried_program(folder)), "bin/mpiexecfirst");
  EXPECT_TRUE(fs::is_symlink(carried_prefix() / "lib/shoal/mpich/libmpich.so.12"));
  EXPECT_FALSE(fs::exists(carried_prefix() / "bin/unrelated"));
  EXPECT_SAYS(read_checkpoint(folder, prefix), "another build's checkpoint");
}

TEST_F(CheckpointFormat, ABuildThatWasWrittenOverIsNotCarried) {
  CheckpointWriter writer(prefix);
  scratch.write("prefix/lib/libmpi_abi.so.1", "another");
  EXPECT_SAYS(save(writer), "libmpi_abi.so.1' has been written over");
  EXPECT_FALSE(fs::exists(folder));
}

TEST_F(CheckpointFormat, WhatARestartedJobRunsFromOutlastsAnotherJobsCheckpoint) {
  save();
  const Path build = carried_prefix();
  {
    const JobSpec running = read();
    install("second");
    offer.files.clear();
    save();
    EXPECT_TRUE(fs::exists(build / "libexec/shoal-daemon"));
    EXPECT_EQ(examine(running).size(), 1U);
  }
  save();
  EXPECT_FALSE(fs::exists(build));
  EXPECT_EQ(count_in(pool), 0);
}

TEST_F(CheckpointFormat, AnUnfinishedOneIsInvisibleAndIsClearedAway) {
  save();
  const std::string manifest = whole_file(folder / manifest_name);
  const std::string own = scratch.write("a folder/saved/shoal-store/save-notes", "");
  const std::ptrdiff_t entries = count_in(folder / store_name);
  install("second");
  offer.files = {mapped("other", "other code")};
  {
    CheckpointWriter killed(prefix);
    write_images(killed);
    EXPECT_SAYS(save(), "another job is writing");
  }
  EXPECT_EQ(count_in(folder / store_name), entries + 2);
  CheckpointWriter abandoned(prefix);
  write_images(abandoned);
  EXPECT_EQ(count_in(folder / store_name), entries + 2);
  abandoned.tidy();
  EXPECT_EQ(count_in(folder / store_name), entries);
  EXPECT_EQ(count_in(pool), 1);
  EXPECT_EQ(whole_file(folder / manifest_name), manifest);
  EXPECT_TRUE(fs::exists(own));
  EXPECT_TRUE(fed(read()) == memory);
}

TEST_F(CheckpointFormat, AFirstOneThatIsAbandonedLeavesNoFolder) {
  CheckpointWriter writer(prefix);
  write_images(writer);
  writer.tidy();
  EXPECT_FALSE(fs::exists(folder.parent_path()));
}

TEST_F(CheckpointFormat, AnImageThatDidNotArriveIsNotCommitted) {
  CheckpointWriter writer(prefix);
  const SavedJob saved = write_images(writer);
  fs::remove(saved.folder + "/rank-1.zst");
  EXPECT_SAYS(writer.commit(spec, saved), "rank-1.zst' is not here");
  EXPECT_SAYS(read(), "is not a checkpoint");
}

TEST_F(CheckpointFormat, AHostThatLacksWhatTheRankNeedsIsNamed) {
  offer.paths = {{"/no/such/folder", R_OK}};
  save();
  EXPECT_SAYS(examine(read()), "uses /no/such/folder, which cannot be opened on host");
}

// Every later release must read this text, and compute this checksum.
constexpr std::string_view manifest_of_version_one = R"({
  "about": {"job": "sim", "ranks": 2, "release": "0.1.0", "written": "2025-03-01T14:05:09Z"},
  "architecture": "x86_64",
  "files": {
    "s/job": {"bytes": 0, "xxh128": "99aa06d3014798d86001c324468d497f"},
    "s/run": {"bytes": 3, "xxh128": "06b05ab6733a618578af5f94892f3950"}
  },
  "format": "shoal-checkpoint",
  "program": "s/run",
  "state": "s/job",
  "version": 1
})";

TEST(CheckpointManifest, VersionOneIsFrozen) {
  const ScratchFolder folder;
  const mode_t mask = ::umask(S_IRWXG | S_IRWXO);
  folder.write("shoal-manifest.json", std::string(manifest_of_version_one));
  folder.write("s/job", "");
  const std::string program = folder.write("s/run", "abc");
  ::umask(mask);
  EXPECT_EQ(carried_program(folder.path()), program);
}

TEST(CheckpointManifest, NoChangeOfOneByteGoesUnnoticed) {
  const Manifest original = parse_manifest(manifest_of_version_one, "m");
  const std::size_t after_about = manifest_of_version_one.find("\"architecture");
  for (std::size_t place = after_about; place < manifest_of_version_one.size(); ++place) {
    std::string changed(manifest_of_version_one);
    changed[place] ^= 1;
    Manifest result;
    error_of([&] { result = parse_manifest(changed, "m"); });
    EXPECT_FALSE(result == original) << changed;
  }
}

TEST(CheckpointManifest, ItsPathsStayInside) {
  for (const char* path : {"/bin/sh", "s/../../run", ""}) {
    const std::string manifest = format_manifest({path, path, {{path, {}}}}, {});
    EXPECT_SAYS(parse_manifest(manifest, "m"), "outside the checkpoint");
  }
  EXPECT_SAYS(parse_manifest(format_manifest({"run", "job", {{"job", {}}}}, {}), "m"),
              "has no checksum for 'run'");
  EXPECT_SAYS(parse_manifest(std::string(100'000, '['), "m"), "is not JSON");
}

}  // namespace
}  // namespace shoal::runtime::checkpoint
