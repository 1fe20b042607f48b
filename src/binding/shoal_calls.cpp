// The entry points of shoal.h that take no gate.
#include <filesystem>

#include "binding/arguments.hpp"
#include "binding/failure.hpp"
#include "binding/lifecycle.hpp"
#include "binding/shoal_header.hpp"
#include "rank/desk.hpp"

namespace shoal::binding {
namespace {

namespace request = control::request;

int event_constant(rank::Occasion occasion) {
  switch (occasion) {
    case rank::Occasion::before_pause: return SHOAL_BEFORE_PAUSE;
    case rank::Occasion::after_pause: return SHOAL_AFTER_PAUSE;
    case rank::Occasion::before_move: return SHOAL_BEFORE_MOVE;
    case rank::Occasion::after_move: return SHOAL_AFTER_MOVE;
    case rank::Occasion::before_checkpoint: return SHOAL_BEFORE_CHECKPOINT;
    case rank::Occasion::after_checkpoint: return SHOAL_AFTER_CHECKPOINT;
    case rank::Occasion::after_restart: return SHOAL_AFTER_RESTART;
  }
  __builtin_unreachable();
}

void petition(control::Request wish) {
  if (library.forked) fail(ErrorClass::other, "it was called in a child of the rank");
  the_desk().petition(std::move(wish)).or_throw();
}

std::string required_name(const char* given, const char* parameter) {
  const std::string_view name = to_string(given, ErrorClass::arg, parameter);
  if (name.empty()) fail(ErrorClass::arg, "{} is an empty string", parameter);
  if (name.size() >= PATH_MAX) {
    fail(ErrorClass::arg, "{} has {} bytes, and the limit is {}", parameter, name.size(),
         PATH_MAX - 1);
  }
  return std::string(name);
}

std::string host_list(const char* given) {
  constexpr std::size_t bytes_max = 1 << 20;
  const std::string_view list = to_string(given, ErrorClass::arg, "hosts");
  if (list.size() > bytes_max) {
    fail(ErrorClass::arg, "hosts has {} bytes, and the limit is {}", list.size(), bytes_max);
  }
  return std::string(list);
}

std::string from_working_folder(const std::string& path) {
  std::error_code failure;
  const std::filesystem::path whole = std::filesystem::absolute(path, failure);
  if (failure) fail(ErrorClass::other, "cannot find the working folder: {}", failure.message());
  return whole;
}

std::string notice_data(const void* data, int bytes) {
  const auto size = static_cast<std::size_t>(non_negative(bytes, ErrorClass::count, "bytes"));
  if (size > control::notice_bytes_max) {
    fail(ErrorClass::count, "the notice has {} bytes, and the limit is {}", size,
         control::notice_bytes_max);
  }
  if (size == 0) return {};
  if (!data) fail(ErrorClass::buffer, "data is a null pointer");
  return {static_cast<const char*>(data), size};
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

int Shoal_Pause() {
  return code_after("Shoal_Pause", [] { petition(request::Pause{}); });
}

int Shoal_Resume() {
  return code_after("Shoal_Resume", [] { petition(request::Resume{}); });
}

int Shoal_Move(int rank, const char* host) {
  return code_after("Shoal_Move", [&] {
    const auto index = static_cast<std::uint32_t>(non_negative(rank, ErrorClass::rank, "rank"));
    std::string target = required_name(host, "host");
    petition(request::Move{{index}, std::move(target)});
  });
}

int Shoal_Grow(const char* hosts) {
  return code_after("Shoal_Grow", [&] { petition(request::Grow{host_list(hosts)}); });
}

int Shoal_Drain(const char* hosts) {
  return code_after("Shoal_Drain", [&] { petition(request::Drain{host_list(hosts)}); });
}

int Shoal_Checkpoint(const char* folder) {
  return code_after("Shoal_Checkpoint", [&] {
    petition(request::Checkpoint{from_working_folder(required_name(folder, "folder"))});
  });
}

int Shoal_Notify(int tag, const void* data, int bytes) {
  return code_after("Shoal_Notify", [&] {
    petition(request::Notify{tag, notice_data(data, bytes)});
  });
}

int Shoal_On_event(void (*callback)(int event, void* context), void* context) {
  return code_after("Shoal_On_event", [&] {
    if (!callback) fail_null_pointer("callback");
    the_desk().add_hook([callback, context](rank::Occasion occasion) {
      const CallbackScope scope;
      callback(event_constant(occasion), context);
    });
  });
}

int Shoal_On_notice(int tag, void (*callback)(const void* data, int bytes, void* context),
                    void* context) {
  return code_after("Shoal_On_notice", [&] {
    if (!callback) return the_desk().set_notice_callback(tag, nullptr);
    the_desk().set_notice_callback(tag, [callback, context](std::string_view data) {
      // A copy, so that it is aligned as malloc's memory is, and can be read as a C string.
      std::vector<char> copy(data.size() + 1);
      data.copy(copy.data(), data.size());
      const CallbackScope scope;
      callback(copy.data(), static_cast<int>(data.size()), context);
    });
  });
}
}
#pragma GCC visibility pop

}  // namespace shoal::binding
