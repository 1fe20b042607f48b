// The operators, error handlers and keyvals that a program makes. Each remembers what the program
// gave, for MPICH's C++ classes first make one as C would, and then say how it is to be called.
#pragma once

#include <climits>
#include <functional>

#include "binding/handles.hpp"

namespace shoal::binding {

using AnyFunction = void (*)();

// A callback's state, with the function that is to end it. That may be null.
struct ExtraState {
  void* state = nullptr;
  void (*destructor)(void*) = nullptr;

  // Its holder may end on the control thread, which must not run the program's code. So it is kept
  // for the next call of end_retired().
  void retire() const;
  static void end_retired();
};

class ProgramsOperator final : public Op {
 public:
  ProgramsOperator(AnyFunction function, bool commutative, ExtraState state = {});

  const AnyFunction given;
  // It runs without the gate, on at most `length_max` elements.
  std::function<void(void* in, void* inout, Count length, MPI_Datatype type)> call;
  Count length_max = INT_MAX;

 private:
  ~ProgramsOperator() override { state_.retire(); }
  void apply_in_pieces(const void* in, void* inout, Count count, const Datatype& type) const;

  ExtraState state_;
};

class ProgramsHandler final : public Errhandler {
 public:
  ProgramsHandler(Target kind, Function on_error, AnyFunction function, ExtraState state)
      : Errhandler(kind, on_error), given(function), state_(state) {}

  const AnyFunction given;
  // It runs without the gate, and gets the address of the handle.
  std::function<void(void* handle, int* code)> call;

 private:
  ~ProgramsHandler() override { state_.retire(); }

  ExtraState state_;
};

// What stands between Shoal and a keyval's functions, if anything. Each gets that function first.
struct KeyvalProxies {
  AnyFunction copy = nullptr;
  AnyFunction erase = nullptr;
};
void set_proxies(int keyval, KeyvalProxies proxies);

}  // namespace shoal::binding
