#include "datatype/external32.hpp"

#include <algorithm>

#include "datatype/definition.hpp"
#include "datatype/numbers.hpp"

namespace shoal::datatype {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr Count packed_piece_bytes = 4096;

// Calls `visit(basic_type, count)` for the buffer's basic elements, in order.
template <class Visit>
void for_each_basic(const Buffer& buffer, Visit visit) {
  std::vector<Member> pending{{buffer.type, buffer.count}};
  while (!pending.empty()) {
    Member& top = pending.back();
    const std::vector<Member>& signature = top.type->definition().signature;
    if (signature.empty()) {
      visit(*top.type, top.count);
      pending.pop_back();
    } else if (signature.size() == 1) {
      top = {signature[0].type, signature[0].count * top.count};
    } else {
      if (--top.count == 0) pending.pop_back();
      pending.insert(pending.end(), signature.rbegin(), signature.rend());
    }
  }
}

// One integer or real, of which a complex number has two.
struct Scalar {
  Count per_element;
  Count native_bytes;
  Count external_bytes;
  bool is_long_double;
  bool extends_sign;

  explicit Scalar(const Datatype& basic) {
    const Definition& definition = basic.definition();
    per_element = definition.family == Family::complex ? 2 : 1;
    native_bytes = basic.size() / per_element;
    external_bytes = definition.map.bounds.external_size / per_element;
    is_long_double = definition.number == Number::long_double ||
                     definition.number == Number::complex_long_double;
    extends_sign = definition.number == Number::i64;
  }

  void encode(const std::byte* native, std::byte* external) const {
    std::byte quad[sizeof(Quad)];
    if (is_long_double) {
      store<Quad>(quad, load<long double>(native));
      native = quad;
    }
    std::reverse_copy(native, native + external_bytes, external);
  }

  void decode(const std::byte* external, std::byte* native) const {
    std::reverse_copy(external, external + external_bytes, native);
    if (is_long_double) store<long double>(native, static_cast<long double>(load<Quad>(native)));
    const bool negative = extends_sign && external[0] >= std::byte{0x80};
    std::fill(native + external_bytes, native + native_bytes,
              negative ? std::byte{0xff} : std::byte{0});
  }
};

}  // namespace

void to_external32(const Buffer& from, std::byte* external) {
  if (from.bytes() == 0) return;
  std::byte staging[packed_piece_bytes];
  Count offset = 0;  // of the staged bytes in the native stream
  Count staged = 0;
  Count used = 0;
  for_each_basic(from, [&](const Datatype& basic, Count count) {
    const Scalar scalar(basic);
    for (Count i = 0; i < count * scalar.per_element; ++i) {
      if (used + scalar.native_bytes > staged) {
        offset += std::exchange(used, 0);
        staged = std::min(packed_piece_bytes, from.bytes() - offset);
        pack(from, offset, staging, staged);
      }
      scalar.encode(staging + used, external);
      used += scalar.native_bytes;
      external += scalar.external_bytes;
    }
  });
}

void from_external32(const std::byte* external, const Buffer& to) {
  if (to.bytes() == 0) return;
  std::byte staging[packed_piece_bytes];
  Count offset = 0;
  Count staged = 0;
  for_each_basic(to, [&](const Datatype& basic, Count count) {
    const Scalar scalar(basic);
    for (Count i = 0; i < count * scalar.per_element; ++i) {
      if (staged + scalar.native_bytes > packed_piece_bytes) {
        unpack(to, offset, staging, staged);
        offset += std::exchange(staged, 0);
      }
      scalar.decode(external, staging + staged);
      staged += scalar.native_bytes;
      external += scalar.external_bytes;
    }
  });
  unpack(to, offset, staging, staged);
}

}  // namespace shoal::datatype
