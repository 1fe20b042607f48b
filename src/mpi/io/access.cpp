#include <numeric>

#include "datatype/counting.hpp"
#include "mpi/io/file.hpp"
#include "mpi/io/together.hpp"
#include "mpi/p2p/state.hpp"

namespace shoal::mpi::io {
namespace {

bool is_collective(Way way) {
  return way == Way::at_all || way == Way::own_all || way == Way::ordered;
}

// For a read that the end of the file cut short within an item: decodes that item's whole elements,
// if they are all of one type, and gives their size in memory.
Count decode_rest(const Representation& form, std::span<std::byte> rest, const Buffer& to,
                  Count position) {
  const datatype::Datatype* element = datatype::element_of(*to.type);
  if (rest.empty() || !element || element->size() != element->extent()) return 0;
  const Count count = std::ssize(rest) / form.bytes_of(*element);
  std::vector<std::byte> decoded(count * element->size());
  if (count > 0) form.decode(rest.data(), {decoded.data(), count, element});
  datatype::unpack(to, position, decoded.data(), std::ssize(decoded));
  return std::ssize(decoded);
}

}  // namespace

// A lock on rank 0's part of the window. It is the process's, so its threads take turns.
class File::Turn {
 public:
  Turn(File& file, rma::LockType type, rma::Asserted asserted) : file_(file) {
    file.comm().engine().wait_until([&] { return !file.is_window_in_use_; });
    file.is_window_in_use_ = true;
    try {
      file.window_->lock(type, 0, asserted);
    } catch (const Error&) {
      pass_on();
      throw;
    }
  }
  Turn(const Turn&) = delete;
  ~Turn() {
    try {
      file_.window_->unlock(0);
    } catch (const std::exception&) {
      // Rank 0 is lost, and so is its lock. The next call says so.
    }
    pass_on();
  }

 private:
  void pass_on() {
    file_.is_window_in_use_ = false;
    file_.comm().engine().notify();
  }

  File& file_;
};

Count File::advance_shared(Count etypes) {
  const datatype::Datatype& type = representations_.types[datatype::Named::int64_t];
  const datatype::Operator sum(datatype::BuiltinOp::sum);
  const Turn turn(*this, rma::LockType::shared, {.no_check = true});
  Count before = 0;
  window_->get_accumulate({&etypes, 1, &type}, {&before, 1, &type}, {0, 0, 1, type}, sum);
  window_->flush(0);
  return before;
}

Count File::shared_position() { return advance_shared(0); }

Count File::size() {
  std::optional<Turn> turn;
  if (is_atomic_) turn.emplace(*this, rma::LockType::shared, rma::Asserted{});
  Count bytes = 0;
  comm().engine().outside([&] { bytes = storage_.size(); });
  return bytes;
}

// Moves the pointer that the access uses, and says where the access starts.
Count File::claim(const Access& access, Count etypes) {
  switch (access.way) {
    case Way::at:
    case Way::at_all: return access.offset;
    case Way::own:
    case Way::own_all:
      view_->checked_position(position_, etypes * view_->etype_bytes);
      return std::exchange(position_, position_ + etypes);
    case Way::shared: return advance_shared(etypes);
    case Way::ordered: break;
  }
  const std::vector<Count> all = share(comm(), etypes).local;
  const Count first =
      by_first_rank(comm(), [&] { return advance_shared(std::reduce(all.begin(), all.end())); });
  return std::reduce(all.begin(), all.begin() + comm().rank(), first);
}

Count File::transfer(const Share& share, bool collective) {
  if (is_atomic_) {
    const bool writes = share.direction == Direction::write;
    const Turn turn(*this, writes ? rma::LockType::exclusive : rma::LockType::shared, {});
    return access_alone(comm().engine(), storage_, share);
  }
  if (collective) return access_together(comm(), storage_, share, buffering_);
  return access_alone(comm().engine(), storage_, share);
}

// A rank whose conversion has failed must not leave the others waiting.
void File::attend_idly(const Access& access, const View& view) {
  if (!is_collective(access.way)) return;
  claim(access, 0);
  transfer({access.direction, view, 0, {}}, true);
}

void File::access(const Access& access, Status& status) {
  const auto& [direction, way, buffer, offset] = access;
  if (direction == Direction::write) require_writing();
  if (direction == Direction::read && mode_.write_only) {
    fail(ErrorClass::access, "the file was opened with MPI_MODE_WRONLY");
  }
  if (way < Way::shared) require_seeking();

  // Other threads run meanwhile.
  const Ref<const View> view = view_;
  const Ref<const datatype::Datatype> type = buffer.type;
  const Representation& form = view->representation;
  const auto calling_program = [&](const auto& step) {
    try {
      return step();
    } catch (...) {
      attend_idly(access, *view);
      throw;
    }
  };
  const Ref<const datatype::Datatype> in_file =
      calling_program([&] { return representations_.lay_out(*type, form); });
  const Count bytes = view->is_empty() ? 0 : datatype::packed_size(buffer.count, *in_file);
  if (bytes > 0 && bytes % view->etype_bytes != 0) {
    fail(ErrorClass::io, "the data has {} bytes, which is no multiple of the etype's {}", bytes,
         view->etype_bytes);
  }
  const bool converts =
      bytes > 0 && (direction == Direction::write ? bool(form.encode) : bool(form.decode));
  if (bytes > 0 && !converts && bytes != buffer.bytes()) {
    fail(ErrorClass::conversion, "the data has another size in the file, but nothing converts it");
  }
  std::vector<std::byte> converted(converts ? bytes : 0);
  if (converts && direction == Direction::write) {
    calling_program([&] { form.encode(buffer, converted.data()); });
  }

  const Count start = claim(access, bytes > 0 ? bytes / view->etype_bytes : 0);
  const Buffer data = converts || bytes == 0 ? Buffer{converted.data(), bytes} : buffer;
  status.bytes =
      transfer({direction, *view, view->checked_position(start, bytes), data}, is_collective(way));
  if (!converts) return;
  const Buffer whole{buffer.base, status.bytes / in_file->size(), buffer.type};
  const std::span rest =
      std::span(converted).first(status.bytes).last(status.bytes % in_file->size());
  status.bytes = whole.bytes();
  if (direction == Direction::write) return;
  if (whole.count > 0) form.decode(converted.data(), whole);
  status.bytes += decode_rest(form, rest, buffer, whole.bytes());
}

Ref<Request> File::start(Access started) {
  if (started.way == Way::at_all) started.way = Way::at;
  if (started.way == Way::own_all) started.way = Way::own;
  Status status;
  access(started, status);
  return finished_request(status);
}

void File::begin(const Access& begun) {
  require_no_split();
  Status status;
  access(begun, status);
  split_ = {begun.direction, begun.way, status};
}

void File::end(Direction direction, Way way, Status& status) {
  if (!split_ || split_->direction != direction || split_->way != way) {
    fail(ErrorClass::io, "no split collective of this kind has been begun on the file");
  }
  status = split_->status;
  split_.reset();
}

}  // namespace shoal::mpi::io
