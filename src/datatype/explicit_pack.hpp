// MPI_Pack, MPI_Unpack and their external32 forms; MPI_Pack_size is packed_size() in counting.hpp.
// Each returns the new position. When the data does not fit, it throws ErrorClass::truncate and has
// written nothing.
#pragma once

#include <string_view>

#include "datatype/datatype.hpp"

namespace shoal::datatype {

Count pack_at(const Buffer& from, void* packed, Count packed_bytes, Count position);
Count unpack_at(const void* packed, Count packed_bytes, Count position, const Buffer& to);

// `representation` must be "external32", and a buffer must have a type.
Count external_size(std::string_view representation, Count count, const Datatype& type);
Count pack_external_at(std::string_view representation, const Buffer& from, void* packed,
                       Count packed_bytes, Count position);
Count unpack_external_at(std::string_view representation, const void* packed, Count packed_bytes,
                         Count position, const Buffer& to);

}  // namespace shoal::datatype
