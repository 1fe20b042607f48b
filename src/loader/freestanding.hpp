// The little that the loader needs of a C library.
#pragma once

#include <cstddef>

namespace shoal::loader {

// What follows `prefix` in `words`, or null if they do not begin with it.
inline const char* after(const char* words, const char* prefix) {
  for (; *prefix; ++words, ++prefix) {
    if (*words != *prefix) return nullptr;
  }
  return words;
}

inline bool equal(const char* left, const char* right) {
  const char* rest = after(left, right);
  return rest && !*rest;
}

inline const char* last_part(const char* path) {
  const char* part = path;
  for (; *path; ++path) {
    if (*path == '/') part = path + 1;
  }
  return part;
}

inline std::size_t number_at(const char* digits) {
  std::size_t number = 0;
  for (; *digits >= '0' && *digits <= '9'; ++digits) number = number * 10 + (*digits - '0');
  return number;
}

// A string of bounded size; what does not fit is dropped.
class Text {
 public:
  Text& operator<<(char letter) {
    if (size_ + 1 < sizeof letters_) letters_[size_++] = letter;
    letters_[size_] = '\0';
    return *this;
  }
  Text& operator<<(const char* words) {
    while (*words) *this << *words++;
    return *this;
  }
  Text& operator<<(std::size_t number) {
    if (number >= 10) *this << number / 10;
    return *this << static_cast<char>('0' + number % 10);
  }
  Text& clear() {
    letters_[size_ = 0] = '\0';
    return *this;
  }
  char* data() { return letters_; }
  std::size_t size() const { return size_; }

 private:
  std::size_t size_ = 0;
  char letters_[1024] = {};
};

template <class First, class Second = long, class Third = long>
long system_call(long number, First first, Second second = 0, Third third = 0) {
#if defined(__x86_64__)
  asm volatile("syscall"
               : "+a"(number)
               : "D"(first), "S"(second), "d"(third)
               : "rcx", "r11", "memory");
  return number;
#else
#error "The loader needs this architecture's system call instruction."
#endif
}

}  // namespace shoal::loader
