// A window, a file or a session: an object other than a communicator that has an error handler.
#pragma once

#include "base/error.hpp"
#include "mpi/errors/error_handler.hpp"

namespace shoal::mpi {

class Answerable : public Object {
 public:
  Answerable(ErrorHandler::Target kind, Ref<ErrorHandler> handler)
      : kind_(kind), handler_(std::move(handler)) {}

  ErrorHandler& error_handler() const { return *handler_; }
  void set_error_handler(ErrorHandler& handler) {
    if (!handler.suits(kind_)) {
      fail(ErrorClass::errhandler, "the error handler was made for another kind of object");
    }
    handler_ = &handler;
  }

 private:
  const ErrorHandler::Target kind_;
  Ref<ErrorHandler> handler_;
};

}  // namespace shoal::mpi
