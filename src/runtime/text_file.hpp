// The small text files that users hand to mpiexec.
#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace shoal::runtime {

inline constexpr std::size_t text_file_bytes_max = 64 << 20;

// Calls `read_line` with each line, whatever its ending and the file's byte-order mark. An Error
// that it throws gets "PATH:LINE: " in front.
void for_each_line(const std::string& path, const std::function<void(std::string_view)>& read_line);

}  // namespace shoal::runtime
