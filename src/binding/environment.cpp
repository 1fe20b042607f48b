#include "binding/environment.hpp"

#include <unistd.h>

#include <cerrno>
#include <ctime>

#include "binding/arguments.hpp"

namespace shoal::binding {
namespace {

constexpr std::size_t cache_line_bytes = 64;

double seconds(const timespec& time) {
  return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_nsec) * 1e-9;
}

}  // namespace

double clock_seconds() {
  timespec now = {};
  clock_gettime(CLOCK_MONOTONIC, &now);
  return seconds(now);
}

double clock_resolution_seconds() {
  timespec resolution = {};
  clock_getres(CLOCK_MONOTONIC, &resolution);
  return seconds(resolution);
}

std::string processor_name() {
  char name[HOST_NAME_MAX + 1];
  if (gethostname(name, sizeof name) != 0) fail_with_errno("cannot get the host's name");
  return name;
}

void* allocate_memory(Count bytes, const Info* hints) {
  void* memory = nullptr;
  const std::size_t alignment = std::max(mpi::alignment_asked(hints), cache_line_bytes);
  if (posix_memalign(&memory, alignment, static_cast<std::size_t>(bytes)) != 0) {
    errno = ENOMEM;
    fail_with_errno(text("there is no room for {} bytes", bytes));
  }
  return memory;
}

void set_info(Info& info, std::string_view key, std::string_view value) {
  if (key.size() >= info_key_bytes) {
    fail(ErrorClass::info_key, "an info key has {} characters, and the most is {}", key.size(),
         info_key_bytes - 1);
  }
  if (value.size() > MPI_MAX_INFO_VAL) {
    fail(ErrorClass::info_value, "the value for \"{}\" has {} characters, and the most is {}",
         printable(key), value.size(), MPI_MAX_INFO_VAL);
  }
  info.set(key, value);
}

Ref<Info> without_long_keys(Ref<Info> hints) {
  for (int number = hints->size(); number-- > 0;) {
    if (hints->key(number).size() >= info_key_bytes) hints->erase(std::string(hints->key(number)));
  }
  return hints;
}

Ref<Info> abi_info() {
  auto info = make_ref<Info>();
  info->set("mpi_aint_size", std::to_string(sizeof(MPI_Aint)));
  info->set("mpi_count_size", std::to_string(sizeof(MPI_Count)));
  info->set("mpi_offset_size", std::to_string(sizeof(MPI_Offset)));
  return info;
}

Ref<Info> environment_info(int argc, char** argv) {
  std::vector<std::string> command;
  for (const char* word : to_span(argv, argv ? argc : 0, "argv")) {
    command.emplace_back(to_string(word, ErrorClass::arg, "an element of argv"));
  }
  return mpi::environment_info(command, nullptr);
}

void write_sized(std::string_view string, int& bytes, char* place) {
  if (bytes > 0) StringOutput(&pointee(place, "the place for the string")).write(string, bytes);
  bytes = static_cast<int>(string.size()) + 1;
}

bool get_info_string(const Info& info, std::string_view key, int& bytes, char* value) {
  non_negative(bytes, ErrorClass::arg, "buflen");
  const std::string* found = info.find(key);
  if (found) write_sized(*found, bytes, value);
  return found != nullptr;
}

}  // namespace shoal::binding
