#include "runtime/coordinator/far_door.hpp"

#include <sys/utsname.h>

#include "base/error.hpp"

namespace shoal::runtime {

FarDoor::FarDoor(EventLoop& loop, const JobSpec& spec, const Settings& settings, OnCaller on_caller,
                 Warn warn)
    : loop_(loop), on_caller_(std::move(on_caller)), opening_(loop) {
  const bool asked_for = !settings.job_folder.empty();
  const std::optional<std::filesystem::path> folder = card_folder(settings.job_folder);
  if (!folder || (!asked_for && !spec.launcher.grant)) return;
  // Scripts run short jobs by the thousand, and those should not touch a shared file system.
  constexpr std::chrono::milliseconds delay(250);
  opening_.set(delay, [this, &spec, &settings, asked_for, path = *folder, warn = std::move(warn)] {
    try {
      open(path, spec, settings.netmask);
    } catch (const Error& error) {
      listener_.reset();
      // Homes are often read-only on compute nodes, and most jobs are never commanded.
      if (asked_for) warn(text("shoal will not find this job from other hosts: {}", error.what()));
    }
  });
}

void FarDoor::open(const std::filesystem::path& folder, const JobSpec& spec,
                   std::optional<Ipv4Network> network) {
  const auto key = random_token<Secret>();
  const control::Summons way_in =
      listener_
          .emplace(
              loop_, key, network,
              [this, key](HostId, Fd socket) { on_caller_(std::move(socket), key); }, Builds::any)
          .summons({});
  utsname system{};
  ::uname(&system);
  card_.emplace(loop_, folder,
                Card{spec.name, system.nodename, ::getpid(), way_in.addresses, way_in.port, key,
                     allocation_label(spec.launcher.grant)});
}

}  // namespace shoal::runtime
