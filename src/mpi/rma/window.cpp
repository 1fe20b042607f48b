#include "mpi/rma/window.hpp"

#include <algorithm>

#include "mpi/comm/create.hpp"
#include "mpi/comm/exchange.hpp"
#include "mpi/comm/join.hpp"
#include "mpi/rma/windows.hpp"

namespace shoal::mpi::rma {
namespace {

// Each takes one of the program's descriptors.
constexpr int lending_windows_max = 64;
constexpr Count own_pages_bytes = 4096;

}  // namespace

Window::Window(Flavor flavor, Part own, Ref<Communicator> comm)
    : Answerable(ErrorHandler::Target::window, make_ref<ErrorHandler>(ErrorHandler::Action::fatal)),
      hints{{"no_locks", "false"},
            {"accumulate_ordering", "rar,raw,war,waw"},
            {"accumulate_ops", "same_op_no_op"},
            {"mpi_accumulate_granularity", "0"},
            {"same_size", "false"},
            {"same_disp_unit", "false"},
            {"alloc_shared_noncontig", "false"}},
      flavor_(flavor),
      own_(own),
      comm_(std::move(comm)),
      mail_(*comm_),
      targets_(comm_->size()) {
  comm_->owner = this;
  comm_->instance().windows->add(*this);
  if (flavor != Flavor::shared || comm_->size() == 1) return;
  // From here on the process stays on its host.
  const Instance& instance = comm_->instance();
  comm_->engine().wait_until([&] { return !instance.in_transit; });
  ++instance.windows->shared_with_others;
}

Window::~Window() {
  comm_->owner = nullptr;
  List<Window, Window>::remove(*this);
  Windows& windows = *comm_->instance().windows;
  if (flavor_ == Flavor::shared && comm_->size() > 1) --windows.shared_with_others;
  if (flavor_ == Flavor::allocate && segment_ && segment_->is_lendable()) --windows.lending;
}

Ref<Window> Window::make(Flavor flavor, Part own, const Info* hints, Communicator& parent,
                         datatype::Predefined& types) {
  parent.require_intra("making a window");
  if (own.bytes < 0) fail(ErrorClass::size, "size is {}, and must not be negative", own.bytes);
  if (own.unit_bytes <= 0) {
    fail(ErrorClass::disp, "disp_unit is {}, and must be positive", own.unit_bytes);
  }
  if (flavor == Flavor::create && !own.base && own.bytes > 0) {
    fail(ErrorClass::arg, "base is a null pointer, but size is {}", own.bytes);
  }
  const auto alignment = static_cast<Count>(alignment_asked(hints));
  Ref<Window> window = new Window(flavor, own, private_duplicate(parent));
  window->hints.update(hints);
  if (flavor == Flavor::shared) {
    window->allocate_shared(alignment);
  } else if (flavor == Flavor::allocate) {
    window->allocate(alignment);
  } else {
    window->meet_members({own.bytes, own.unit_bytes});
  }

  const std::optional<Segment>& segment = window->segment_;
  Guard& guard =
      segment ? segment->guard(flavor == Flavor::shared ? parent.rank() : 0) : window->own_guard_;
  Server& server = window->server_.emplace(window->mail_, types, window->own_.base, guard,
                                           segment ? &*segment : nullptr);
  if (flavor != Flavor::dynamic) server.open_range(0, own.bytes);
  server.start();
  return window;
}

void Window::meet_members(const Member& own, const std::exception_ptr& own_error) {
  members_ = share(*comm_, own).local;
  for (int rank = 0; rank < comm_->size(); ++rank) {
    if (members_[rank].error == ErrorClass::success) continue;
    try {
      from_leader(*comm_, rank,
                  [&]() -> std::vector<std::byte> { std::rethrow_exception(own_error); });
    } catch (const Error& cause) {
      fail(cause.error_class(), "on rank {}: {}", rank, cause.what());
    }
  }
  const auto is_alike = [&](const Member& other) {
    return other.bytes == own.bytes && other.unit_bytes == own.unit_bytes &&
           other.lends == own.lends;
  };
  if (flavor_ != Flavor::shared && std::ranges::all_of(members_, is_alike)) {
    members_ = std::vector{own};
  }
}

// Lent memory costs a move more, for it is copied while the rank stands. So it is only for a rank
// that has company on its host.
void Window::allocate(Count alignment) {
  const std::vector<HostId>& hosts = comm_->plan().hosts;
  Windows& windows = *comm_->instance().windows;
  const Segment::Shape shape{1, own_.bytes, alignment};
  Member own{own_.bytes, own_.unit_bytes};
  if (std::ranges::count(hosts, hosts[comm_->rank()]) > 1 &&
      windows.lending < lending_windows_max) {
    try {
      segment_ = Segment::make_lendable(shape);
      ++windows.lending;
    } catch (const Error&) {
      // Private memory serves as well, by messages.
    }
  }
  try {
    if (!segment_) segment_ = Segment::make_private(shape);
  } catch (const Error& error) {
    own.error = error.error_class();
    return meet_members(own, std::current_exception());
  }
  own.lends = segment_->is_lendable();
  own_.base = segment_->data();
  meet_members(own);
}

void Window::allocate_shared(Count alignment) {
  const Instance& instance = comm_->instance();
  meet_members({.bytes = own_.bytes,
                .unit_bytes = own_.unit_bytes,
                .host = instance.host,
                .wants_own_pages = hints.is_true("alloc_shared_noncontig")});
  const bool own_pages = std::ranges::all_of(members_, &Member::wants_own_pages);
  Segment::Shape shape{comm_->size(), 0, alignment};
  for (int rank = 0; rank < comm_->size(); ++rank) {
    if (members_[rank].host != members_[0].host && comm_->is_within_job()) {
      fail(ErrorClass::rma_shared, "ranks 0 and {} are on different hosts", rank);
    }
    members_[rank].offset = shape.data_bytes;
    const Count padding = own_pages ? -members_[rank].bytes & (own_pages_bytes - 1) : 0;
    if (__builtin_add_overflow(shape.data_bytes + padding, members_[rank].bytes,
                               &shape.data_bytes)) {
      fail(ErrorClass::no_mem, "the parts of the window are too large");
    }
  }

  const Loan loan = records_from<Loan>(from_leader(*comm_, 0, [&] {
                      segment_ = Segment::make_lendable(shape);
                      const Loan made = segment_->loan();
                      return records_from<std::byte>(std::as_bytes(std::span(&made, 1)));
                    })).front();
  if (comm_->rank() != 0) segment_ = Segment::borrow(loan);
  const std::vector<char> mapped = share<char>(*comm_, segment_ ? 1 : 0).local;
  if (const auto lacking = std::ranges::find(mapped, 0); lacking != mapped.end()) {
    fail(
        ErrorClass::rma_shared,
        "rank {} cannot map the memory of rank 0 through /proc, or has reached its ulimit -n or -v",
        lacking - mapped.begin());
  }
  segment_->stop_lending();
  own_.base = segment_->data() + members_[comm_->rank()].offset;
}

void Window::free() {
  for (Target* at : addressed_) at->start_last_flush();
  flush_and_meet();
  server_->stop();
}

Window::Part Window::reachable_part(int rank) const {
  if (flavor_ == Flavor::dynamic) {
    fail(ErrorClass::rma_flavor, "a dynamic window has no memory to ask about");
  }
  if (flavor_ != Flavor::shared) return rank == comm_->rank() ? own_ : Part{};
  if (rank == proc_null) {
    const auto first = std::ranges::find_if(members_, &Member::bytes);
    rank = first == members_.end() ? 0 : static_cast<int>(first - members_.begin());
  }
  const Member& part = members_[rank];
  if (part.bytes == 0 && part.wants_own_pages) return {nullptr, 0, part.unit_bytes};
  return {segment_->data() + part.offset, part.bytes, part.unit_bytes};
}

void Window::attach(void* base, Count bytes) {
  if (flavor_ != Flavor::dynamic) {
    fail(ErrorClass::rma_flavor, "the window is not from MPI_Win_create_dynamic");
  }
  if (bytes < 0) fail(ErrorClass::size, "size is {}, and must not be negative", bytes);
  if (base || bytes > 0) server_->open_range(reinterpret_cast<Count>(base), bytes);
}

void Window::detach(const void* base) {
  if (flavor_ != Flavor::dynamic) {
    fail(ErrorClass::rma_flavor, "the window is not from MPI_Win_create_dynamic");
  }
  if (base) server_->close_range(reinterpret_cast<Count>(base));
}

void Window::return_loans() {
  for (Target* at : addressed_) at->return_loan();
}

Target& Window::new_target(int rank) {
  Target::View lasting;
  if (flavor_ == Flavor::shared) {
    lasting = {segment_->data() + members_[rank].offset, &segment_->guard(rank)};
  } else if (rank == comm_->rank()) {
    lasting = {own_.base, segment_ ? &segment_->guard(0) : &own_guard_};
  }
  targets_[rank] = std::make_unique<Target>(mail_, rank, lasting, member(rank).lends,
                                            flavor_ == Flavor::dynamic);
  addressed_.push_back(targets_[rank].get());
  return *targets_[rank];
}

}  // namespace shoal::mpi::rma
