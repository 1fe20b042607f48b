# Libraries from the system. Those that go into a rank are static, so that they can be hidden.

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(Python3 3.9 REQUIRED COMPONENTS Interpreter)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_path(ASIO_INCLUDE_DIR asio.hpp REQUIRED)
find_library(SODIUM_ARCHIVE libsodium.a REQUIRED)
find_library(XXHASH_ARCHIVE libxxhash.a REQUIRED)
find_library(ZSTD_ARCHIVE libzstd.a REQUIRED)
find_path(CLI11_INCLUDE_DIR CLI/CLI.hpp REQUIRED)
pkg_check_modules(hwloc REQUIRED IMPORTED_TARGET hwloc)
pkg_check_modules(libdw REQUIRED IMPORTED_TARGET libdw)
pkg_check_modules(ncursesw REQUIRED IMPORTED_TARGET ncursesw)

# Only their headers: each library is loaded when it is first used.
pkg_check_modules(libfabric libfabric>=1.15)
pkg_check_modules(pmix pmix)
