// What is to happen when a call fails. Only the binding layer acts on it.
#pragma once

#include <functional>
#include <utility>

#include "base/object.hpp"

namespace shoal::mpi {

class ErrorHandler : public Object {
 public:
  // A predefined handler is known by its action: there may be several objects for one.
  enum class Action { fatal, abort, return_code, call };
  enum class Target { any, communicator, window, file, session };
  // `code` is in the program's own numbering.
  using Function = std::function<void(Object& target, int code)>;

  explicit ErrorHandler(Action action) : action_(action) {}
  ErrorHandler(Target target, Function function)
      : action_(Action::call), target_(target), function_(std::move(function)) {}

  Action action() const { return action_; }
  bool suits(Target target) const { return target_ == Target::any || target_ == target; }
  // For Action::call.
  const Function& function() const { return function_; }

 private:
  Action action_;
  Target target_ = Target::any;
  Function function_;
};

}  // namespace shoal::mpi
