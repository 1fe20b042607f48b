// The standard's portable form of data: big-endian, with fixed sizes and no padding.
#pragma once

#include "datatype/datatype.hpp"

namespace shoal::datatype {

// A value whose external form is narrower (long, wchar_t) loses its upper bytes.
void to_external32(const Buffer& from, std::byte* external);
void from_external32(const std::byte* external, const Buffer& to);

}  // namespace shoal::datatype
