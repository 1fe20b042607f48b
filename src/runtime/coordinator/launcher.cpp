#include "runtime/coordinator/launcher.hpp"

#include <arpa/inet.h>
#include <strings.h>
#include <sys/utsname.h>

#include <algorithm>

#include "base/error.hpp"

namespace shoal::runtime {
namespace {

bool same_name(const std::string& one, const std::string& other) {
  return ::strcasecmp(one.c_str(), other.c_str()) == 0;
}

}  // namespace

LocalHost::LocalHost() {
  utsname system{};
  ::uname(&system);
  name_ = system.nodename;
}

LocalHost::LocalHost(std::string name, std::vector<Ipv4Network> networks)
    : name_(std::move(name)), networks_(std::move(networks)) {}

bool LocalHost::answers_to(const std::string& name) {
  // "a" may stand for our own "a.x", but "a.y" is another host.
  for (const std::string& own : {name_, name_.substr(0, name_.find('.'))}) {
    if (same_name(name, own)) return true;
  }
  if (same_name(name, "localhost") || same_name(name, "localhost.localdomain") || name == "::1") {
    return true;
  }
  in_addr parsed{};
  if (::inet_pton(AF_INET, name.c_str(), &parsed) != 1) return false;
  const std::uint32_t address = ntohl(parsed.s_addr);
  if (address >> 24 == IN_LOOPBACKNET) return true;
  if (!networks_) networks_ = local_networks();
  return std::ranges::count(*networks_, address, &Ipv4Network::address) > 0;
}

std::string shell_quoted(std::string_view word) {
  const auto plain = [](unsigned char letter) {
    return std::isalnum(letter) || letter == '/' || letter == '.' || letter == '_' || letter == '-';
  };
  if (!word.empty() && std::ranges::all_of(word, plain)) return std::string(word);
  std::string quoted = "'";
  for (const char letter : word) {
    // csh expands "!" even between single quotes.
    quoted += letter == '\'' || letter == '!' ? text("'\\{}'", letter) : std::string(1, letter);
  }
  return quoted + "'";
}

std::vector<std::string> remote_command(const LauncherSpec& launcher, const std::string& host,
                                        const std::string& daemon) {
  if (host.starts_with('-')) fail(ErrorClass::arg, "the launcher would take its name for a flag");
  if (!launcher.program.empty()) return {launcher.program, host, shell_quoted(daemon)};
  // No X11 forwarding, and no terminal, which would garble the summons.
  return {"ssh", "-x", "-T", host, shell_quoted(daemon)};
}

}  // namespace shoal::runtime
