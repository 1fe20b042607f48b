#include "binding/files.hpp"

#include "binding/datatypes.hpp"
#include "datatype/counting.hpp"

namespace shoal::binding {
namespace {

void check_conversion(int code, const char* function) {
  if (code == MPI_SUCCESS) return;
  fail(ErrorClass::conversion, "the program's {} function returned error code {}", function, code);
}

// The program's function counts basic elements.
template <class Length>
void convert(Conversion<Length>* function, const Buffer& buffer, std::byte* in_file, void* state) {
  const Count elements = datatype::basic_elements(buffer.bytes(), *buffer.type).value();
  if (static_cast<Length>(elements) != elements) {
    fail(ErrorClass::value_too_large, "{} elements need MPI_Register_datarep_c", elements);
  }
  const LentHandle lent(*buffer.type);
  const engine::Left left(library.gate);
  check_conversion(
      function(buffer.base, lent.get(), static_cast<Length>(elements), in_file, 0, state),
      "conversion");
}

}  // namespace

io::Mode to_mode(int bits) {
  int unknown = bits & ~MPI_MODE_UNIQUE_OPEN;
  const auto has = [&](int bit) {
    unknown &= ~bit;
    return (bits & bit) != 0;
  };
  const io::Mode mode{.bits = bits,
                      .read_only = has(MPI_MODE_RDONLY),
                      .write_only = has(MPI_MODE_WRONLY),
                      .read_write = has(MPI_MODE_RDWR),
                      .create = has(MPI_MODE_CREATE),
                      .exclusive = has(MPI_MODE_EXCL),
                      .delete_on_close = has(MPI_MODE_DELETE_ON_CLOSE),
                      .sequential = has(MPI_MODE_SEQUENTIAL),
                      .append = has(MPI_MODE_APPEND)};
  if (unknown != 0) fail(ErrorClass::amode, "amode is {}, which is no set of MPI_MODE_ bits", bits);
  return mode;
}

void close_file(const OwnedHandle<File>& file) {
  try {
    file->close();
  } catch (const Error&) {
    if (!file->is_closed()) throw;
    blame(&file->error_handler());
    file.free();
    throw;
  }
  file.free();
}

io::Representations& representations() {
  static auto* const known = new io::Representations(*library.types, array_constants);
  return *known;
}

template <class Length>
void register_representation(std::string_view name, Conversion<Length>* read,
                             Conversion<Length>* write, MPI_Datarep_extent_function* extent,
                             void* state) {
  if (name.empty() || name.size() >= MPI_MAX_DATAREP_STRING) {
    fail(ErrorClass::arg, "datarep has {} characters, and must have 1 to {}", name.size(),
         MPI_MAX_DATAREP_STRING - 1);
  }
  if (!extent) fail_null_pointer("dtype_file_extent_fn");
  io::Representation form;
  form.bytes_of = [=](const Datatype& type) {
    const LentHandle lent(type);
    const engine::Left left(library.gate);
    MPI_Aint bytes = 0;
    check_conversion(extent(lent.get(), &bytes, state), "extent");
    if (bytes <= 0) fail(ErrorClass::conversion, "the program's extent function gave {}", bytes);
    return bytes;
  };
  if (read)
    form.decode = [=](std::byte* from, const Buffer& to) { convert(read, to, from, state); };
  if (write)
    form.encode = [=](const Buffer& from, std::byte* to) { convert(write, from, to, state); };
  representations().add(name, std::move(form));
}
template void register_representation(std::string_view, Conversion<int>*, Conversion<int>*,
                                      MPI_Datarep_extent_function*, void*);
template void register_representation(std::string_view, Conversion<MPI_Count>*,
                                      Conversion<MPI_Count>*, MPI_Datarep_extent_function*, void*);

}  // namespace shoal::binding
