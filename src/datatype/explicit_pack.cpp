#include "datatype/explicit_pack.hpp"

#include "datatype/checked.hpp"
#include "datatype/counting.hpp"
#include "datatype/definition.hpp"
#include "datatype/external32.hpp"

namespace shoal::datatype {
namespace {

Count bytes_of(const Buffer& buffer) {
  return buffer.type ? packed_size(buffer.count, *buffer.type) : buffer.count;
}

void check_fits(Count bytes, Count packed_bytes, Count position) {
  if (packed_bytes < 0) {
    fail(ErrorClass::arg, "the size of the packed buffer is negative: {}", packed_bytes);
  }
  if (position < 0 || position > packed_bytes) {
    fail(ErrorClass::arg, "position {} is outside the packed buffer of {} bytes", position,
         packed_bytes);
  }
  if (bytes > packed_bytes - position) {
    fail(ErrorClass::truncate, "{} bytes at position {} overrun the packed buffer of {} bytes",
         bytes, position, packed_bytes);
  }
}

}  // namespace

Count pack_at(const Buffer& from, void* packed, Count packed_bytes, Count position) {
  const Count bytes = bytes_of(from);
  check_fits(bytes, packed_bytes, position);
  pack(from, 0, static_cast<std::byte*>(packed) + position, bytes);
  return position + bytes;
}

Count unpack_at(const void* packed, Count packed_bytes, Count position, const Buffer& to) {
  const Count bytes = bytes_of(to);
  check_fits(bytes, packed_bytes, position);
  unpack(to, 0, static_cast<const std::byte*>(packed) + position, bytes);
  return position + bytes;
}

Count external_size(std::string_view representation, Count count, const Datatype& type) {
  if (representation != "external32") {
    fail(ErrorClass::unsupported_datarep, "the data representation is \"{}\", not \"external32\"",
         printable(representation));
  }
  packed_size(count, type);  // checks the count, and is never the smaller of the two sizes
  return count * type.definition().map.bounds.external_size;
}

Count pack_external_at(std::string_view representation, const Buffer& from, void* packed,
                       Count packed_bytes, Count position) {
  const Count bytes = external_size(representation, from.count, *from.type);
  check_fits(bytes, packed_bytes, position);
  to_external32(from, static_cast<std::byte*>(packed) + position);
  return position + bytes;
}

Count unpack_external_at(std::string_view representation, const void* packed, Count packed_bytes,
                         Count position, const Buffer& to) {
  const Count bytes = external_size(representation, to.count, *to.type);
  check_fits(bytes, packed_bytes, position);
  from_external32(static_cast<const std::byte*>(packed) + position, to);
  return position + bytes;
}

}  // namespace shoal::datatype
