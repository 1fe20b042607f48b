// A file that a group has opened (file.cpp), and its reads and writes (access.cpp).
//
// The members share a small window. Rank 0's part of it is the shared file pointer, and its lock
// makes accesses atomic. So neither needs anything from the file system, and both survive a move.
#pragma once

#include "mpi/io/two_phase.hpp"
#include "mpi/io/whence.hpp"
#include "mpi/rma/window.hpp"

namespace shoal::mpi::io {

struct Mode {
  Count bits = 0;  // as the program gave them
  bool read_only = false;
  bool write_only = false;
  bool read_write = false;
  bool create = false;
  bool exclusive = false;
  bool delete_on_close = false;
  bool sequential = false;
  bool append = false;
};

// Where an access starts, and whether it is collective.
enum class Way : std::uint8_t { at, at_all, own, own_all, shared, ordered };

struct Access {
  Direction direction;
  Way way;
  Buffer buffer;
  Count offset = 0;  // in etypes, for `at` and `at_all`
};

class File final : public Answerable {
 public:
  // Collective, like all that the standard makes so.
  static Ref<File> open(Communicator& parent, std::string_view name, Mode mode, const Info* hints,
                        ErrorHandler& handler, const Representations& representations);
  // Only the destructor may follow if is_closed(), which it may be after an error too.
  void close();
  bool is_closed() const { return is_closed_; }

  Communicator& comm() const { return window_->comm(); }
  const Mode& mode() const { return mode_; }
  const View& view() const { return *view_; }
  bool is_atomic() const { return is_atomic_; }
  Ref<Info> hints() const { return hints_.to_info(); }

  Count size();
  void set_size(Count bytes);
  void preallocate(Count bytes);
  void sync();
  void set_atomic(bool atomic);
  void set_hints(const Info* hints);
  // No displacement stands for MPI_DISPLACEMENT_CURRENT.
  void set_view(std::optional<Count> displacement, const datatype::Datatype& etype,
                const datatype::Datatype& filetype, std::string_view representation,
                const Info* hints);
  Count extent_of(const datatype::Datatype& type) const;

  // All in etypes, but what byte_offset() gives.
  Count byte_offset(Count offset) const;
  Count position() const;
  Count shared_position();
  void seek(Count offset, Whence whence);
  void seek_shared(Count offset, Whence whence);

  void access(const Access& access, Status& status);
  // It has ended when this returns, so the collective ways are carried out alone.
  Ref<Request> start(Access access);
  // The split collectives.
  void begin(const Access& access);
  void end(Direction direction, Way way, Status& status);

 private:
  struct Split {
    Direction direction;
    Way way;
    Status status;
  };
  class Turn;

  File(Mode mode, ErrorHandler& handler, const Representations& representations);
  void open_storage(std::string_view name, mode_t permissions);
  void require_writing() const;
  void require_seeking() const;
  void require_no_split() const;
  Count sought(Count current, Count offset, Whence whence);
  Count advance_shared(Count etypes);
  Count claim(const Access& access, Count etypes);
  Count transfer(const Share& share, bool collective);
  void attend_idly(const Access& access, const View& view);

  const Mode mode_;
  const Representations& representations_;
  Hints hints_;
  Buffering buffering_;
  Ref<rma::Window> window_;
  Storage storage_;
  std::string doomed_path_;  // with MPI_MODE_DELETE_ON_CLOSE
  Ref<const View> view_;
  Count position_ = 0;
  Count shared_position_ = 0;  // in rank 0
  std::optional<Split> split_;
  bool is_atomic_ = false;
  bool is_window_in_use_ = false;
  bool is_closed_ = false;
};

}  // namespace shoal::mpi::io
