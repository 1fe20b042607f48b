#include "runtime/private_folder.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include "base/error.hpp"

namespace shoal::runtime {

void require_private_folder(const std::filesystem::path& folder) {
  struct stat status {};
  if (::stat(folder.c_str(), &status) != 0) fail_with_errno(printable(folder.string()));
  if (status.st_uid != ::geteuid() || (status.st_mode & (S_IWGRP | S_IWOTH)) != 0) {
    fail(ErrorClass::other, "{} is not yours alone", printable(folder.string()));
  }
}

void make_private_folder(const std::filesystem::path& folder) {
  std::filesystem::path so_far;
  for (const std::filesystem::path& part : folder) ::mkdir((so_far /= part).c_str(), S_IRWXU);
  require_private_folder(folder);
}

}  // namespace shoal::runtime
