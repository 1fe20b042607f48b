// shoal-restorer PATH...: turns itself into the process whose image comes on descriptor 3. It
// rebuilds the memory, and the image's own code does the rest. See image/tether.hpp.
#include <fcntl.h>
#include <sys/syscall.h>

#include <csignal>
#include <iterator>

#include "image/tether.hpp"
#include "restorer/builder.hpp"
#include "restorer/link.hpp"
#include "restorer/machine.hpp"
#include "restorer/vdso.hpp"

namespace shoal::restorer {
namespace {

// The kernel's first stack, where they are, may lie in the image's way.
std::span<const char* const> copy_arguments(const long* first_stack) {
  static char letters[8 << 20];  // more than execve(2) takes
  static const char* words[1 << 18];
  const auto* given = reinterpret_cast<const char* const*>(first_stack + 2);
  const std::size_t count = first_stack[0] > 0 ? first_stack[0] - 1 : 0;
  if (count > std::size(words)) give_up("it maps too many files");
  char* next = letters;
  for (std::size_t i = 0; i < count; ++i) {
    words[i] = next;
    for (const char* letter = given[i]; *letter; ++letter) *next++ = *letter;
    *next++ = '\0';
  }
  return {words, count};
}

void make_blocking(int descriptor) {
  const long flags = system_call(SYS_fcntl, descriptor, F_GETFL);
  if (flags < 0) {
    const char usage[] = "shoal-restorer is for Shoal's own use; see `shoal restart --help`\n";
    system_call(SYS_write, 2, usage, sizeof usage - 1);
    system_call(SYS_exit_group, 2);
  }
  system_call(SYS_fcntl, descriptor, F_SETFL, flags & ~O_NONBLOCK);
}

image::Record next_record() {
  image::Record record;
  read_image(&record, sizeof record);
  require_well_formed(record.check == image::Record::mark);
  return record;
}

}  // namespace

void restore(const long* first_stack) {
  const std::uint64_t all_signals = -1;
  system_call(SYS_rt_sigprocmask, SIG_SETMASK, &all_signals, 0, sizeof all_signals);
  make_blocking(image::restorer_stream_descriptor);
  make_blocking(image::restorer_tether_descriptor);

  Builder builder(copy_arguments(first_stack));
  Vdso vdso;
  vdso.park();
  must(system_call(SYS_munmap, image::restorer_end, address_space_end - image::restorer_end),
       "cannot drop the first stack");

  for (auto record = next_record(); record.order != image::Order::land; record = next_record()) {
    if (record.order == image::Order::vdso) {
      vdso.restore();
    } else {
      builder.carry_out(record);
    }
  }
  builder.finish();

  image::Jump jump;
  read_image(&jump, sizeof jump);
  require_well_formed(
      jump.sum == image::Jump{jump.entry, jump.argument, jump.stack_top, jump.thread_pointer}.sum);
  land(jump);
}

}  // namespace shoal::restorer
