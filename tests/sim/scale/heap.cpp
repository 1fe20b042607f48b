// The program's operator new, which puts each block on the account that is being charged.
#include <cstddef>
#include <cstdlib>
#include <new>

#include "meter.hpp"

namespace {

struct alignas(std::max_align_t) Label {
  shoal::sim::HeapAccount* account;
  std::size_t bytes;
};

}  // namespace

// A sanitizer brings its own of each form, so none that can meet these is left to the default.

[[gnu::noinline]] void* operator new(std::size_t bytes, const std::nothrow_t&) noexcept {
  void* const block = std::malloc(sizeof(Label) + bytes);
  if (!block) return nullptr;
  Label* const label = new (block) Label{shoal::sim::Charge::payer, bytes};
  if (label->account) {
    label->account->held_bytes += bytes;
    label->account->allocated_bytes += bytes;
  }
  return label + 1;
}

[[gnu::noinline]] void operator delete(void* block) noexcept {
  if (!block) return;
  Label* const label = static_cast<Label*>(block) - 1;
  if (label->account) label->account->held_bytes -= label->bytes;
  std::free(label);
}

void* operator new(std::size_t bytes) {
  void* const block = operator new(bytes, std::nothrow);
  if (!block) throw std::bad_alloc();
  return block;
}

void* operator new[](std::size_t bytes) { return operator new(bytes); }
void* operator new[](std::size_t bytes, const std::nothrow_t&) noexcept {
  return operator new(bytes, std::nothrow);
}
void operator delete(void* block, std::size_t) noexcept { operator delete(block); }
void operator delete[](void* block) noexcept { operator delete(block); }
void operator delete[](void* block, std::size_t) noexcept { operator delete(block); }
