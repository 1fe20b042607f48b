#include "mpi/io/together.hpp"

#include <algorithm>

namespace shoal::mpi::io {

void all_or_none(Communicator& comm, const std::function<void()>& work) {
  std::exception_ptr error;
  try {
    work();
  } catch (const Error&) {
    error = std::current_exception();
  }
  const std::vector<char> failed = share<char>(comm, error ? 1 : 0).local;
  const auto first = std::ranges::find(failed, 1);
  if (first == failed.end()) return;
  try {
    from_leader(comm, static_cast<int>(first - failed.begin()),
                [&]() -> std::vector<std::byte> { std::rethrow_exception(error); });
  } catch (const Error& theirs) {
    if (error) std::rethrow_exception(error);
    fail(theirs.error_class(), "on rank {} of the file: {}", first - failed.begin(), theirs.what());
  }
}

void require_same(Communicator& comm, Count value, const char* name) {
  const std::vector<Count> values = share(comm, value).local;
  const auto other = std::ranges::adjacent_find(values, std::not_equal_to());
  if (other == values.end()) return;
  fail(ErrorClass::not_same, "ranks 0 and {} differ in {}", other - values.begin() + 1, name);
}

Count by_first_rank(Communicator& comm, const std::function<Count()>& work) {
  coll::barrier(coll::Form::blocking, comm);
  const std::vector<std::byte> result = from_leader(comm, 0, [&] {
    const Count value = work();
    return records_from<std::byte>(std::as_bytes(std::span(&value, 1)));
  });
  return records_from<Count>(result).front();
}

}  // namespace shoal::mpi::io
