// The part of a file that a rank sees, as a stream of bytes. A *position* counts in that stream,
// and an *offset* in the file. A view never changes, and is read without the gate.
#pragma once

#include <vector>

#include "datatype/runs.hpp"
#include "mpi/io/representation.hpp"

namespace shoal::mpi::io {

class View final : public Object {
 public:
  View(Count its_displacement, const datatype::Datatype& its_etype,
       const datatype::Datatype& its_filetype, std::string_view its_representation,
       const Representations& known);

  // Throws if the filetype's runs do not rise, or if they overlap and are `for_writing`.
  void check_order(bool for_writing) const;

  // A rank that is to take no part may have a filetype without data. The rest is not for its view.
  bool is_empty() const { return tile_->size() == 0; }
  datatype::Runs runs_at(Count position, Count bytes_max) const;
  Count offset_of(Count position) const { return runs_at(position, 1).offset; }
  // Appends the runs of at most `bytes` from `position` on, for as long as they lie between the two
  // offsets. Says how many bytes those are.
  Count runs_within(Count position, Count bytes, Count low, Count high,
                    std::vector<datatype::Runs>& runs) const;
  // The position of the first byte that lies at `offset` or beyond.
  Count position_of(Count offset) const;
  // Throws unless so many bytes from that etype on have offsets that a file can have.
  Count checked_position(Count etypes, Count bytes) const;

  const Count displacement;
  const Ref<const datatype::Datatype> etype;
  const Ref<const datatype::Datatype> filetype;
  const std::string representation_name;
  const Representation& representation;
  const Count etype_bytes;  // in the file

 private:
  const Ref<const datatype::Datatype> tile_;  // the filetype, as it lies in the file
};

}  // namespace shoal::mpi::io
