// An image file is two zstd frames. The first is one that zstd skips, and holds the Preface. The
// second holds what the restorer reads.
#include "runtime/checkpoint/image_file.hpp"

#include <zstd.h>

#include <cerrno>

#include "base/error.hpp"
#include "control/archive.hpp"
#include "control/rank_messages.hpp"
#include "image/offer.hpp"
#include "runtime/checkpoint/disk.hpp"
#include "runtime/checkpoint/pool.hpp"
#include "runtime/io/blocking.hpp"

namespace shoal::runtime {
namespace {

using checkpoint::named;
using checkpoint::Path;

// The ranks stand while it runs, and higher levels gain little on memory.
constexpr int compression_level = 1;
constexpr std::uint32_t preface_magic = ZSTD_MAGIC_SKIPPABLE_START;

struct Preface {
  control::Bytes offer;
  control::Bytes pooled;  // for each of the offer's files, whether the pool has it
};

void fields(control::Archive& archive, Preface& preface) { archive(preface.offer, preface.pooled); }

void write_preface(checkpoint::NewFile& file, const Preface& preface) {
  const control::Bytes frame = control::to_frame(preface);  // its length comes first, as zstd wants
  file.write({reinterpret_cast<const char*>(&preface_magic), sizeof preface_magic});
  file.write({reinterpret_cast<const char*>(frame.data()), frame.size()});
}

// The file has passed its checksum.
Preface read_preface(const Fd& file, const Path& path) {
  std::array<std::uint32_t, 2> magic_and_length{};
  control::Bytes body;
  bool whole = ::lseek(file.get(), 0, SEEK_SET) == 0 &&
               read_exactly(file.get(), magic_and_length.data(), sizeof magic_and_length);
  if (magic_and_length[1] > control::message_bytes_max) {
    checkpoint::fail_as_damaged(path, "begins with a record that is too long");
  }
  body.resize(magic_and_length[1]);
  whole = whole && read_exactly(file.get(), body.data(), body.size());
  if (!whole) fail_with_errno("cannot read " + named(path));
  return control::from_body<Preface>(body);
}

struct WholeImage {
  image::Offer offer;
  std::vector<std::string> paths;  // where each of its files is to be had, or ""
};

WholeImage check_image(const Path& folder, const control::ImageRecord& image,
                       const OnAdvance& on_advance) {
  const Path path = folder / image.file;
  const Fd file = checkpoint::open_whole_file(path, {image.bytes, image.checksum},
                                              [&](std::string_view) { on_advance(0); });
  const Preface preface = read_preface(file, path);
  WholeImage whole{image::decode_offer(preface.offer), {}};
  whole.paths.resize(whole.offer.files.size());
  for (std::size_t i = 0; i < whole.paths.size(); ++i) {
    if (preface.pooled.at(i))
      whole.paths[i] = checkpoint::find_kept_file(folder, whole.offer.files[i]);
    on_advance(0);
  }
  return whole;
}

void compress_stream(int stream, checkpoint::NewFile& file, const Path& path,
                     const OnAdvance& on_advance) {
  const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context(ZSTD_createCCtx(),
                                                                     ZSTD_freeCCtx);
  if (!context) throw std::bad_alloc();
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_compressionLevel, compression_level);
  std::vector<char> plain(ZSTD_CStreamInSize());
  std::vector<char> packed(ZSTD_CStreamOutSize());
  std::uint64_t bytes = 0;
  for (bool ended = false; !ended;) {
    const ssize_t count = read_some(stream, plain.data(), plain.size());
    if (count < 0) fail_with_errno("cannot take the image for " + named(path));
    ended = count == 0;
    ZSTD_inBuffer input{plain.data(), static_cast<std::size_t>(count), 0};
    for (std::size_t unflushed = 1; ended ? unflushed > 0 : input.pos < input.size;) {
      ZSTD_outBuffer output{packed.data(), packed.size(), 0};
      unflushed = ZSTD_compressStream2(context.get(), &output, &input,
                                       ended ? ZSTD_e_end : ZSTD_e_continue);
      if (ZSTD_isError(unflushed)) {
        fail(ErrorClass::other, "cannot write {}: {}", named(path), ZSTD_getErrorName(unflushed));
      }
      file.write({packed.data(), output.pos});
    }
    on_advance(bytes += count);
  }
}

}  // namespace

control::ImageRecord store_image(int stream, const std::string& folder, std::uint32_t index,
                                 bool dry_run, const OnAdvance& on_advance) {
  const image::Offer offer = image::read_offer(stream);
  if (::access(folder.c_str(), W_OK) != 0) {
    fail_with_errno(
        text("every host must share the checkpoint's folder, and this one cannot use {}",
             named(folder)));
  }
  if (dry_run) {
    image::accept_offer(stream, std::vector<bool>(offer.files.size(), true));
    return {};
  }
  Preface preface{image::encode(offer), {}};
  for (const image::MappedFile& mapped : offer.files) {
    preface.pooled.push_back(
        checkpoint::keep_in_pool(folder, mapped, [&](std::string_view) { on_advance(0); }));
    on_advance(0);
  }
  const std::string name = text("rank-{}.zst", index);
  const Path path = Path(folder) / name;
  checkpoint::NewFile file(path);
  write_preface(file, preface);
  image::accept_offer(stream, {preface.pooled.begin(), preface.pooled.end()});
  compress_stream(stream, file, path, on_advance);
  checkpoint::Contents contents = file.finish();
  return {name, contents.bytes, std::move(contents.checksum)};
}

std::vector<std::string> examine_image(const std::string& folder, const control::ImageRecord& image,
                                       const std::string& host_name, const OnAdvance& on_advance) {
  const WholeImage whole = check_image(folder, image, on_advance);
  std::string unmet;
  for (const std::string& reason : image::unmet_needs(whole.offer, host_name)) {
    unmet += (unmet.empty() ? "it " : "\nit ") + reason;
  }
  if (!unmet.empty()) throw Error(ErrorClass::unsupported_operation, unmet);
  return whole.paths;
}

void verify_image(const std::string& folder, const control::ImageRecord& image) {
  check_image(folder, image, [](std::uint64_t) {});
}

void feed_image(int stream, const std::string& folder, const control::ImageRecord& image,
                const OnAdvance& on_advance) {
  const Path path = Path(folder) / image.file;
  const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context(ZSTD_createDCtx(),
                                                                     ZSTD_freeDCtx);
  if (!context) throw std::bad_alloc();
  std::vector<char> plain(ZSTD_DStreamOutSize());
  std::uint64_t bytes = 0;
  // zstd keeps a frame's last byte back until it has given all of the output.
  checkpoint::open_whole_file(path, {image.bytes, image.checksum}, [&](std::string_view piece) {
    for (ZSTD_inBuffer input{piece.data(), piece.size(), 0}; input.pos < input.size;) {
      ZSTD_outBuffer output{plain.data(), plain.size(), 0};
      const std::size_t result = ZSTD_decompressStream(context.get(), &output, &input);
      if (ZSTD_isError(result)) {
        checkpoint::fail_as_damaged(path,
                                    text("cannot be unpacked: {}", ZSTD_getErrorName(result)));
      }
      if (!write_all(stream, {plain.data(), output.pos})) {
        fail_with_errno(text("the new process stopped reading {}", named(path)));
      }
      on_advance(bytes += output.pos);
    }
  });
}

}  // namespace shoal::runtime
