// A reference model: type maps written out entry by entry, as the standard defines them.
#pragma once

#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "base/error.hpp"
#include "datatype/constructors.hpp"
#include "datatype/predefined.hpp"

namespace shoal::datatype::test {

using Bytes = std::vector<std::byte>;
using Counts = std::vector<Count>;

inline constexpr ArrayConstants constants{12, 15, 16, 17, 18, -19};

struct Entry {
  Named basic;
  Count at;
};

struct Model {
  std::vector<Entry> entries;
  Counts lower_markers;
  Counts upper_markers;
  Counts padded_ends;  // of the elements that were placed

  Count size() const;
  Count lower_bound() const;
  Count extent() const;
  Count data_begin() const;
  Count data_end() const;

  // Appends `count` elements of `old`, the first at `at`.
  void place(const Model& old, Count at, Count count = 1);
  void set_markers(Count lower, Count upper);
  // The displacement of each byte of the packed stream.
  Counts byte_places() const;
};

struct Sample {
  Ref<Datatype> type;
  Model model;
  std::string description;
};

Predefined& types();
Sample named_sample(Named which);

// These draw from RapidCheck, and so work only inside a property.
Count pick(Count least, Count most);
Sample random_sample(const std::vector<Named>& leaves);
Sample random_sample();
Bytes random_bytes(Count size);

// Random bytes that cover a model's data and no more, so that AddressSanitizer sees any stray
// access.
struct Memory {
  explicit Memory(const Model& model)
      : bytes(random_bytes(model.data_end() - model.data_begin())), begin(model.data_begin()) {}

  void* base() { return reinterpret_cast<void*>(reinterpret_cast<Count>(bytes.data()) - begin); }
  std::byte& operator[](Count at) { return bytes.at(static_cast<std::size_t>(at - begin)); }

  Bytes bytes;
  Count begin;
};

inline IntView view(const Counts& values) { return {values.data(), values.size()}; }

template <class Call>
ErrorClass error_of(Call call) {
  try {
    call();
  } catch (const Error& error) {
    return error.error_class();
  }
  return ErrorClass::success;
}

}  // namespace shoal::datatype::test

#define EXPECT_ERROR(expected, call) \
  EXPECT_EQ(shoal::datatype::test::error_of([&] { call; }), shoal::ErrorClass::expected)
