// What users hand to Shoal: host files, checkpoints and the names of ports.
#include <sys/mman.h>

#include "base/fd.hpp"
#include "image/offer.hpp"
#include "runtime/checkpoint/job_file.hpp"
#include "runtime/checkpoint/manifest.hpp"
#include "runtime/embassy/port_name.hpp"
#include "runtime/host_list.hpp"
#include "targets.hpp"

namespace shoal::fuzz {
namespace {

void feed_hosts(Input input) {
  runtime::HostList list;
  if (take_byte(input) % 2 == 0) {
    const Fd file(::memfd_create("hosts", MFD_CLOEXEC));
    require(::write(file.get(), input.data(), input.size()) == std::ssize(input));
    list.add_file(text("/proc/self/fd/{}", file.get()));
  } else {
    list.add_list(as_text(input));
  }
  // A name goes to ssh and to a shell.
  for (const runtime::HostSpec& host : list.hosts()) {
    require(!host.name.empty() && host.name[0] != '-' && printable(host.name) == host.name);
    require(host.name.find_first_of(" ;&|$`'\"\\<>()*") == std::string::npos);
    require(host.slots >= 1 && host.slots <= runtime::ranks_max);
  }
}

Seeds host_seeds() {
  using namespace std::string_view_literals;
  return {
      seed_for(0, as_input("\xef\xbb\xbfnode1:4\r\nb Slots = 2 max_slots=3 spare # c\n\nb cpu=1")),
      seed_for(0, as_input("\xff\xfen\0:\0002\0\n\0"sv)), seed_for(1, as_input("a,b:4,me@c"))};
}

void feed_checkpoint(Input input) {
  using namespace runtime::checkpoint;
  const std::uint8_t parser = take_byte(input) % 3;
  if (parser == 0) {
    for (const auto& [path, contents] : parse_manifest(as_text(input), "manifest").files) {
      const Path inside = (Path("/folder") / path).lexically_normal();
      require(inside.native().starts_with("/folder"));
    }
  } else if (parser == 1) {
    const runtime::JobSpec spec = parse_job_file(as_text(input));
    for (const auto& rank : spec.ranks) require(rank.application < spec.applications.size());
  } else {
    image::decode_offer(input);
  }
}

Seeds checkpoint_seeds() {
  using namespace runtime::checkpoint;
  const Manifest manifest{"a/mpiexec", "b/job", {{"a/mpiexec", {1, "ab"}}, {"b/job", {2, "cd"}}}};
  runtime::JobSpec spec;
  spec.applications.resize(1);
  spec.applications[0].command = {"solver", "1"};
  spec.ranks.resize(2);
  runtime::SavedJob saved;
  saved.ranks.resize(2);
  saved.ranks[1].index = 1;
  saved.next_index = 2;
  return {seed_for(0, as_input(format_manifest(manifest, {"job", 2}))),
          seed_for(1, as_input(format_job_file(spec, saved))),
          seed_for(2, image::encode(image::Offer{{"avx2"}, {{"/a", 1, {}}}, {{"/b", 4}}}))};
}

void feed_port(Input input) {
  const std::string once = to_string(runtime::parse_port_name(as_text(input)));
  require(once.size() < 256);  // MPICH's MPI_MAX_PORT_NAME
  try {
    require(to_string(runtime::parse_port_name(once)) == once);
  } catch (const Error&) {
    require(false);
  }
}

Seeds port_seeds() { return {to_string(runtime::PortName{{7, {1}, {0x0a000001, 2}, 4000}, 9})}; }

}  // namespace

const Target host_file{"host-file", feed_hosts, host_seeds};
const Target checkpoint{"checkpoint", feed_checkpoint, checkpoint_seeds};
const Target port{"port", feed_port, port_seeds};

}  // namespace shoal::fuzz
