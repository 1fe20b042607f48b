#include "runtime/text_file.hpp"

#include <fcntl.h>
#include <iconv.h>

#include <algorithm>
#include <array>

#include "base/error.hpp"
#include "base/fd.hpp"

namespace shoal::runtime {
namespace {

// The file may be a pipe, as in "-f <(command)", so its size is not known beforehand.
std::string read_bytes(const std::string& path) {
  const std::string attempt = text("cannot read '{}'", printable(path));
  const Fd file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) fail_with_errno(attempt);
  std::string bytes;
  std::array<char, 1 << 16> piece;
  while (const ssize_t size = ::read(file.get(), piece.data(), piece.size())) {
    if (size < 0) fail_with_errno(attempt);
    bytes.append(piece.data(), static_cast<std::size_t>(size));
    if (bytes.size() > text_file_bytes_max) {
      fail(ErrorClass::arg, "{}: it is larger than the limit of {} MiB", attempt,
           text_file_bytes_max >> 20);
    }
  }
  return bytes;
}

// What PowerShell's ">" and Notepad's "Unicode" write.
std::string from_utf16(const std::string& path, std::string bytes) {
  std::string result(bytes.size() * 2, '\0');
  char* from = bytes.data();
  char* to = result.data();
  std::size_t from_left = bytes.size();
  std::size_t to_left = result.size();
  iconv_t converter = ::iconv_open("UTF-8", "UTF-16");
  if (converter != reinterpret_cast<iconv_t>(-1)) {
    ::iconv(converter, &from, &from_left, &to, &to_left);
    ::iconv_close(converter);
  }
  if (from_left > 0) fail(ErrorClass::arg, "cannot read {} as UTF-16", printable(path));
  result.resize(result.size() - to_left);
  return result;
}

}  // namespace

void for_each_line(const std::string& path,
                   const std::function<void(std::string_view)>& read_line) {
  constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
  std::string content = read_bytes(path);
  if (content.starts_with("\xff\xfe") || content.starts_with("\xfe\xff")) {
    content = from_utf16(path, std::move(content));
  }
  std::string_view rest = content;
  for (std::size_t number = 1; !rest.empty(); ++number) {
    // At any line, since files get joined with cat.
    if (rest.starts_with(byte_order_mark)) rest.remove_prefix(byte_order_mark.size());
    const std::size_t size = std::min(rest.find_first_of("\r\n"), rest.size());
    try {
      read_line(rest.substr(0, size));
    } catch (const Error& error) {
      fail(error.error_class(), "{}:{}: {}", printable(path), number, error.what());
    }
    rest.remove_prefix(size);
    if (rest.starts_with('\r')) rest.remove_prefix(1);
    if (rest.starts_with('\n')) rest.remove_prefix(1);
  }
}

}  // namespace shoal::runtime
