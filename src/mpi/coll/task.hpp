// A running algorithm: a coroutine whose first parameter is its Team.
//
// It starts at once, and runs until it has to wait. Its other parameters are values, since the
// caller's temporaries may be gone by the time it goes on.
#pragma once

#include <coroutine>
#include <cstring>
#include <exception>
#include <utility>

#include "mpi/coll/pool.hpp"

namespace shoal::mpi::coll {

class [[nodiscard]] Task {
 public:
  struct promise_type {
    // The frame is followed by the address of its pool.
    template <class Team, class... Rest>
    [[gnu::always_inline]] static void* operator new(std::size_t bytes, Team& team, Rest&...) {
      void* const pool = &team.pool();
      auto* frame = static_cast<std::byte*>(team.pool().take(bytes + sizeof pool));
      std::memcpy(frame + bytes, &pool, sizeof pool);
      return frame;
    }
    [[gnu::always_inline]] static void operator delete(void* frame, std::size_t bytes) {
      void* pool = nullptr;
      std::memcpy(&pool, static_cast<std::byte*>(frame) + bytes, sizeof pool);
      static_cast<Pool*>(pool)->give_back(frame, bytes + sizeof pool);
    }

    struct ResumeParent : std::suspend_always {
      std::coroutine_handle<> await_suspend(std::coroutine_handle<promise_type> self) noexcept {
        return self.promise().parent;
      }
    };

    Task get_return_object() { return Task(Handle::from_promise(*this)); }
    std::suspend_never initial_suspend() noexcept { return {}; }
    ResumeParent final_suspend() noexcept { return {}; }
    void return_void() {}
    void unhandled_exception() { exception = std::current_exception(); }

    std::coroutine_handle<> parent = std::noop_coroutine();
    std::exception_ptr exception;
  };

  // One with nothing to do.
  Task() = default;
  Task(Task&& other) noexcept : handle_(std::exchange(other.handle_, {})) {}
  Task& operator=(Task other) noexcept {
    std::swap(handle_, other.handle_);
    return *this;
  }
  ~Task() {
    if (handle_) handle_.destroy();
  }

  bool done() const { return !handle_ || handle_.done(); }
  bool threw() const { return handle_ && handle_.promise().exception; }

  bool await_ready() const { return done(); }
  void await_suspend(std::coroutine_handle<> parent) const { handle_.promise().parent = parent; }
  void await_resume() const {
    if (threw()) std::rethrow_exception(handle_.promise().exception);
  }

 private:
  using Handle = std::coroutine_handle<promise_type>;
  explicit Task(Handle handle) : handle_(handle) {}

  Handle handle_;
};

}  // namespace shoal::mpi::coll
