// The pool holds the files that ranks have mapped, each once, under its digest. A save claims those
// that it needs with empty files of the same names. Of all ranks on all hosts, the one that makes
// the claim sees to the copy, or fails the checkpoint.
#pragma once

#include "image/offer.hpp"
#include "runtime/checkpoint/disk.hpp"

namespace shoal::runtime::checkpoint {

// False if the file is no longer to be had, so that its pages must go into the image.
bool keep_in_pool(const Path& save, const image::MappedFile& file, const OnPiece& on_piece);

// Checks the pool's copy. Gives the file's own path if the same contents are still there, so that
// the process depends no more than it must on the checkpoint, and otherwise the copy's.
Path find_kept_file(const Path& save, const image::MappedFile& file);

}  // namespace shoal::runtime::checkpoint
