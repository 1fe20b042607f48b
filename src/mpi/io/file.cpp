#include "mpi/io/file.hpp"

#include <algorithm>
#include <charconv>
#include <filesystem>
#include <set>

#include "mpi/io/together.hpp"

namespace shoal::mpi::io {
namespace {

constexpr Count default_stripe_bytes = 1 << 20;
constexpr Count stripe_bytes_max = 1 << 30;
constexpr Count default_aggregators_least = 4;

void check_mode(const Mode& mode) {
  if (mode.read_only + mode.write_only + mode.read_write != 1) {
    fail(ErrorClass::amode,
         "amode needs one of MPI_MODE_RDONLY, MPI_MODE_WRONLY and MPI_MODE_RDWR");
  }
  if (mode.read_only && (mode.create || mode.exclusive)) {
    fail(ErrorClass::amode, "MPI_MODE_RDONLY does not go with MPI_MODE_CREATE or MPI_MODE_EXCL");
  }
  if (mode.read_write && mode.sequential) {
    fail(ErrorClass::amode, "MPI_MODE_RDWR does not go with MPI_MODE_SEQUENTIAL");
  }
}

// A hint that makes no sense is ignored.
Count number_or(const std::string& words, Count fallback, int base = 10) {
  Count number = 0;
  const char* const end = words.data() + words.size();
  return std::from_chars(words.data(), end, number, base).ptr == end && number > 0 ? number
                                                                                   : fallback;
}

void check_size(Count bytes) {
  if (bytes < 0) fail(ErrorClass::arg, "size is {}, and must not be negative", bytes);
}

}  // namespace

File::File(Mode mode, ErrorHandler& handler, const Representations& representations)
    : Answerable(ErrorHandler::Target::file, &handler),
      mode_(mode),
      representations_(representations),
      hints_{{"collective_buffering", "true"}, {"cb_buffer_size", ""}, {"cb_nodes", ""}} {
  const datatype::Datatype& byte = representations.types[datatype::Named::byte];
  view_ = make_ref<View>(0, byte, byte, "native", representations);
}

Ref<File> File::open(Communicator& parent, std::string_view name, Mode mode, const Info* hints,
                     ErrorHandler& handler, const Representations& representations) {
  parent.require_intra("MPI_File_open");
  Ref<File> file = new File(mode, handler, representations);
  auto* const pointer = reinterpret_cast<std::byte*>(&file->shared_position_);
  file->window_ = rma::Window::make(rma::Flavor::create, {pointer, sizeof(Count)}, nullptr, parent,
                                    representations.types);
  try {
    require_same(file->comm(), mode.bits, "amode");
    check_mode(mode);
    file->set_hints(hints);
    file->hints_.set("filename", name.substr(0, Info::value_length_max));
    const std::string* permissions = hints ? hints->find("file_perm") : nullptr;
    file->open_storage(name, permissions ? number_or(*permissions, 0666, 8) : 0666);
  } catch (const Error&) {
    file->window_->abandon();
    throw;
  }
  return file;
}

// Rank 0 goes first, so that only one creates the file.
void File::open_storage(std::string_view name, mode_t permissions) {
  const int flags = mode_.read_only ? O_RDONLY : mode_.write_only ? O_WRONLY : O_RDWR;
  const int creating = mode_.create ? O_CREAT | (mode_.exclusive ? O_EXCL : 0) : 0;
  engine::Engine& engine = comm().engine();
  position_ = by_first_rank(comm(), [&] {
    engine.outside([&] {
      storage_.open(name, flags | creating, permissions);
      storage_.admit_owner();
    });
    return shared_position_ = mode_.append ? size() : 0;
  });
  const auto restore = [&] { engine.outside([&] { storage_.restore_permissions(); }); };
  try {
    all_or_none(comm(), [&] {
      if (comm().rank() != 0) engine.outside([&] { storage_.open(name, flags, 0); });
    });
  } catch (const Error&) {
    restore();
    throw;
  }
  if (mode_.create) all_or_none(comm(), restore);
  // The program may change its folder meanwhile.
  if (mode_.delete_on_close) doomed_path_ = std::filesystem::absolute(path_of(name));
}

void File::close() {
  require_no_split();
  window_->free();
  is_closed_ = true;
  engine::Engine& engine = comm().engine();
  all_or_none(comm(), [&] { engine.outside([&] { storage_.close(); }); });
  if (!mode_.delete_on_close) return;
  by_first_rank(comm(), [&] {
    engine.outside([&] { delete_file(doomed_path_); });
    return 0;
  });
}

void File::require_writing() const {
  if (mode_.read_only) fail(ErrorClass::read_only, "the file was opened with MPI_MODE_RDONLY");
}

void File::require_seeking() const {
  if (!mode_.sequential) return;
  fail(ErrorClass::unsupported_operation,
       "a file that was opened with MPI_MODE_SEQUENTIAL has only the shared pointer");
}

void File::require_no_split() const {
  if (split_) fail(ErrorClass::io, "a split collective on the file has not been ended");
}

void File::set_size(Count bytes) {
  require_same(comm(), bytes, "size");
  check_size(bytes);
  require_writing();
  by_first_rank(comm(), [&] {
    comm().engine().outside([&] { storage_.resize(bytes); });
    return 0;
  });
}

void File::preallocate(Count bytes) {
  require_same(comm(), bytes, "size");
  check_size(bytes);
  require_writing();
  by_first_rank(comm(), [&] {
    comm().engine().outside([&] { storage_.reserve(bytes); });
    return 0;
  });
}

void File::sync() {
  if (mode_.read_only) return;
  all_or_none(comm(), [&] { comm().engine().outside([&] { storage_.sync(); }); });
}

void File::set_atomic(bool atomic) {
  require_same(comm(), atomic, "flag");
  is_atomic_ = atomic;
}

void File::set_hints(const Info* hints) {
  hints_.update(hints);
  const std::vector<HostId>& hosts = comm().plan().hosts;
  const Count aggregators =
      std::max(std::ssize(std::set(hosts.begin(), hosts.end())), default_aggregators_least);
  buffering_ = {
      std::min(number_or(hints_["cb_buffer_size"], default_stripe_bytes), stripe_bytes_max),
      std::min<Count>(number_or(hints_["cb_nodes"], aggregators), comm().size())};
  hints_.set("cb_buffer_size", std::to_string(buffering_.stripe_bytes));
  hints_.set("cb_nodes", std::to_string(buffering_.aggregators));
  if (!hints_.is_true("collective_buffering")) buffering_.aggregators = 0;
}

void File::set_view(std::optional<Count> displacement, const datatype::Datatype& etype,
                    const datatype::Datatype& filetype, std::string_view representation,
                    const Info* hints) {
  if (mode_.sequential) {
    const Count current = by_first_rank(comm(), [&] { return shared_position_; });
    if (!displacement) displacement = byte_offset(current);
  }
  Ref<const View> view;
  all_or_none(comm(), [&] {
    require_no_split();
    if (!displacement) {
      fail(ErrorClass::arg, "MPI_DISPLACEMENT_CURRENT needs a file with MPI_MODE_SEQUENTIAL");
    }
    view = make_ref<View>(*displacement, etype, filetype, representation, representations_);
    view->check_order(!mode_.read_only);
  });
  position_ = shared_position_ = 0;
  view_ = view;
  set_hints(hints);
  // Nobody may move the shared pointer before rank 0 has reset it.
  coll::barrier(coll::Form::blocking, comm());
}

Count File::extent_of(const datatype::Datatype& type) const {
  return representations_.lay_out(type, view_->representation)->extent();
}

Count File::byte_offset(Count offset) const {
  const Count position = view_->checked_position(offset, 1);
  return view_->is_empty() ? view_->displacement : view_->offset_of(position);
}

Count File::position() const {
  require_seeking();
  return position_;
}

Count File::sought(Count current, Count offset, Whence whence) {
  Count from = whence == Whence::current ? current : 0;
  if (whence == Whence::end && !view_->is_empty()) {
    from = (view_->position_of(size()) + view_->etype_bytes - 1) / view_->etype_bytes;
  }
  Count position = 0;
  if (__builtin_add_overflow(from, offset, &position) || position < 0) {
    fail(ErrorClass::arg, "the offset {} from position {} is outside the file", offset, from);
  }
  return position;
}

void File::seek(Count offset, Whence whence) {
  require_seeking();
  position_ = sought(position_, offset, whence);
}

void File::seek_shared(Count offset, Whence whence) {
  require_seeking();
  require_same(comm(), offset, "offset");
  by_first_rank(comm(),
                [&] { return shared_position_ = sought(shared_position_, offset, whence); });
}

}  // namespace shoal::mpi::io
