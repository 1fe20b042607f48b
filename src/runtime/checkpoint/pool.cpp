#include "runtime/checkpoint/pool.hpp"

#include <cerrno>

#include "base/error.hpp"
#include "base/hex.hpp"
#include "runtime/checkpoint/layout.hpp"

namespace shoal::runtime::checkpoint {
namespace {

Path place_in_pool(const Path& save, const image::MappedFile& file) {
  return save.parent_path() / pool_name / to_hex(file.digest);
}

void require_whole_copy(const Path& copy, const image::MappedFile& file) {
  open_own_file(copy);
  if (image::has_contents(copy, file)) return;
  fail_as_damaged(copy, text("(a copy of {}) does not match its checksum", named(file.path)));
}

bool is_whole_copy(const Path& copy, const image::MappedFile& file) {
  try {
    require_whole_copy(copy, file);
    return true;
  } catch (const Error&) {
    return false;
  }
}

bool make_claim(const Path& claim) {
  if (Fd(::open(claim.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR))) {
    return true;
  }
  if (errno != EEXIST) fail_with_errno("cannot write " + named(claim));
  return false;
}

void copy_to_pool(const Path& save, const image::MappedFile& file, const OnPiece& on_piece) {
  const Fd source(::open(file.path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!source) fail_with_errno("cannot read " + named(file.path));
  const Path draft = save / to_hex(file.digest);
  NewFile copy(draft, S_IRWXU);
  read_pieces(source, file.path, [&](std::string_view piece) {
    copy.write(piece);
    on_piece(piece);
  });
  copy.finish();
  if (!image::has_contents(draft, file)) {
    fail(ErrorClass::other, "{} changed while it was being saved", named(file.path));
  }
  copy.move_to(place_in_pool(save, file));
}

}  // namespace

bool keep_in_pool(const Path& save, const image::MappedFile& file, const OnPiece& on_piece) {
  const Path claim = save / claims_name / to_hex(file.digest);
  if (::access(claim.c_str(), F_OK) == 0) return true;
  const bool kept = is_whole_copy(place_in_pool(save, file), file);
  if (!kept && !image::has_contents(file.path, file)) return false;
  if (make_claim(claim) && !kept) copy_to_pool(save, file, on_piece);
  return true;
}

Path find_kept_file(const Path& save, const image::MappedFile& file) {
  const Path copy = place_in_pool(save, file);
  require_whole_copy(copy, file);
  return image::has_contents(file.path, file) ? Path(file.path) : copy;
}

}  // namespace shoal::runtime::checkpoint
