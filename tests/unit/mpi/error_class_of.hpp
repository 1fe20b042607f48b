#pragma once

#include "base/error.hpp"

namespace shoal {

// The class of the Error that `action` throws, or success.
template <class Action>
ErrorClass error_class_of(Action action) {
  try {
    action();
  } catch (const Error& error) {
    return error.error_class();
  }
  return ErrorClass::success;
}

}  // namespace shoal
