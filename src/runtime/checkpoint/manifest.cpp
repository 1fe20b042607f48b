#include "runtime/checkpoint/manifest.hpp"

#include <sys/utsname.h>

#include <algorithm>
#include <cerrno>
#include <ctime>
#include <nlohmann/json.hpp>
#include <set>

#include "base/error.hpp"
#include "base/version.hpp"
#include "base/words.hpp"
#include "runtime/checkpoint/layout.hpp"

namespace shoal::runtime::checkpoint {
namespace {

using nlohmann::json;

constexpr std::string_view format_name = "shoal-checkpoint";
constexpr std::size_t manifest_bytes_max = 1 << 20;

std::string own_architecture() {
  utsname system{};
  ::uname(&system);
  return system.machine;
}

std::string present_time() {
  const std::time_t now = std::time(nullptr);
  std::tm parts{};
  std::array<char, 32> words{};
  std::strftime(words.data(), words.size(), "%FT%TZ", ::gmtime_r(&now, &parts));
  return words.data();
}

const json& field_of(const json& object, const char* name, json::value_t type, const Path& path) {
  const auto found = object.find(name);
  if (found == object.end() || found->type() != type) {
    fail_as_damaged(path, text("has no valid \"{}\"", name));
  }
  return *found;
}

std::string string_of(const json& object, const char* name, const Path& path) {
  return field_of(object, name, json::value_t::string, path).get<std::string>();
}

std::uint64_t number_of(const json& object, const char* name, const Path& path) {
  return field_of(object, name, json::value_t::number_unsigned, path).get<std::uint64_t>();
}

Path inner_path(const Path& listed, const Path& path) {
  if (listed.empty() || listed.is_absolute() || std::ranges::count(listed, Path("..")) > 0) {
    fail_as_damaged(path, text("lists {}, which is outside the checkpoint", named(listed)));
  }
  return listed;
}

void require_readable_here(const json& top, const Path& path) {
  if (!top.contains("format") || top["format"] != format_name) {
    fail(ErrorClass::bad_file, "{} is not the manifest of a Shoal checkpoint", named(path));
  }
  const std::uint64_t written = number_of(top, "version", path);
  if (written == 0) fail_as_damaged(path, "has no valid \"version\"");
  if (written > format_version) {
    fail(ErrorClass::bad_file,
         "{} has format version {}, and Shoal {} reads up to version {}; use a later release",
         named(path), written, version(), format_version);
  }
  if (const std::string needed = string_of(top, "architecture", path);
      needed != own_architecture()) {
    fail(ErrorClass::bad_file, "{} is for the architecture {}, and this host is {}", named(path),
         in_quotes(needed), own_architecture());
  }
}

}  // namespace

std::string format_manifest(const Manifest& manifest, const About& about) {
  json top{{"format", format_name},
           {"version", format_version},
           {"architecture", own_architecture()},
           {"program", manifest.program.string()},
           {"state", manifest.state.string()},
           {"about",
            {{"job", about.job},
             {"ranks", about.ranks},
             {"release", version()},
             {"written", present_time()}}}};
  for (const auto& [path, contents] : manifest.files) {
    top["files"][path.string()] = {{"bytes", contents.bytes}, {"xxh128", contents.checksum}};
  }
  // A job's name need not be UTF-8.
  return top.dump(2, ' ', false, json::error_handler_t::replace) + '\n';
}

Manifest parse_manifest(std::string_view words, const Path& path) {
  const json top = json::parse(words, nullptr, /*allow_exceptions=*/false);
  if (top.is_discarded()) fail_as_damaged(path, "is not JSON");
  require_readable_here(top, path);
  Manifest manifest{string_of(top, "program", path), string_of(top, "state", path), {}};
  for (const auto& [name, file] : field_of(top, "files", json::value_t::object, path).items()) {
    manifest.files[inner_path(name, path)] = {number_of(file, "bytes", path),
                                              lower_case(string_of(file, "xxh128", path))};
  }
  for (const Path& needed : {manifest.program, manifest.state}) {
    if (manifest.files.contains(needed)) continue;
    fail_as_damaged(path, text("has no checksum for {}", named(needed)));
  }
  return manifest;
}

Manifest read_manifest(const Path& folder) {
  struct stat status {};
  if (::stat(folder.c_str(), &status) != 0) fail_with_errno("cannot open " + named(folder));
  const Path path = folder / manifest_name;
  if (::access(path.c_str(), F_OK) != 0) {
    if (errno == EACCES) require_own(status, folder);
    if (errno == ENOENT || errno == ENOTDIR) {
      fail(ErrorClass::no_such_file, "{} is not a checkpoint: it holds no {}", named(folder),
           manifest_name);
    }
  }
  std::string words;
  read_pieces(open_own_file(path), path, [&](std::string_view piece) {
    if (words.append(piece).size() <= manifest_bytes_max) return;
    fail_as_damaged(path, text("is larger than the limit of {} MiB", manifest_bytes_max >> 20));
  });
  return parse_manifest(words, path);
}

void verify_files(const Path& folder, const Manifest& manifest) {
  std::set<Path> checked;
  for (const auto& [path, contents] : manifest.files) {
    Path on_the_way = folder;
    for (const Path& part : path.parent_path()) {
      on_the_way /= part;
      if (checked.insert(on_the_way).second) require_own_folder(on_the_way);
    }
    open_whole_file(folder / path, contents);
  }
}

}  // namespace shoal::runtime::checkpoint
