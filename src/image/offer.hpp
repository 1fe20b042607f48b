// The start of an image's stream, and the only part of it that is answered: what the process needs
// of a host. All of this blocks, and throws an Error.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace shoal::image {

using Digest = std::array<unsigned char, 16>;

// The rest of the stream names it by its place in Offer::files.
struct MappedFile {
  std::string path;
  std::uint64_t bytes = 0;
  Digest digest{};
};

struct NeededPath {
  std::string path;
  int access = 0;  // as for access(2)
};

struct Offer {
  std::vector<std::string> cpu;   // see cpu.hpp
  std::vector<MappedFile> files;  // for one that the other end lacks, the pages are sent
  std::vector<NeededPath> paths;
};

struct Answer {
  std::vector<std::string> refusal;  // empty if the offer is accepted
  std::vector<bool> held;
};

// The saver's side.

Answer make_offer(int stream, const Offer& offer);
// Of an open file's contents. It is remembered until the file changes.
Digest digest_of(int descriptor);

// The side that takes the image.

Offer read_offer(int stream);
// `held` says, for each of the files, whether the restorer will be given it.
void accept_offer(int stream, const std::vector<bool>& held);
// Each reason completes "rank N ...".
void refuse_offer(int stream, const std::vector<std::string>& reasons);

// For keeping it in a checkpoint.
std::vector<std::uint8_t> encode(const Offer& offer);
Offer decode_offer(std::span<const std::uint8_t> bytes);

// Why this host cannot take the process; none if it can.
std::vector<std::string> unmet_needs(const Offer& offer, const std::string& host_name);
// Whether the file at `path` has the contents of `file`.
bool has_contents(const std::string& path, const MappedFile& file);

}  // namespace shoal::image
