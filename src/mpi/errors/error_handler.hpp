// What is to happen when a call fails. Only the binding layer acts on it.
#pragma once

#include <utility>

#include "base/object.hpp"

namespace shoal::mpi {

class ErrorHandler : public Object {
 public:
  // A predefined handler is known by its action: there may be several objects for one.
  // With `return_to_throw`, C++ classes around the call throw the code that it returns.
  enum class Action { fatal, abort, return_code, return_to_throw, call };
  enum class Target { any, communicator, window, file, session };
  // `code` is in the program's own numbering. The handler may change it. `target` is null if it is
  // yet to be made.
  using Function = void (*)(const ErrorHandler& handler, Object* target, int& code);

  explicit ErrorHandler(Action action) : action_(action) {}
  ErrorHandler(Target target, Function function)
      : action_(Action::call), target_(target), function_(function) {}

  Action action() const { return action_; }
  bool suits(Target target) const { return target_ == Target::any || target_ == target; }
  // For Action::call.
  void call_on(Object* target, int& code) const { function_(*this, target, code); }

 private:
  Action action_;
  Target target_ = Target::any;
  Function function_ = nullptr;
};

}  // namespace shoal::mpi
