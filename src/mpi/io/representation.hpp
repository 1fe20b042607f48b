// The forms that data takes in a file.
#pragma once

#include <functional>
#include <map>
#include <string>

#include "datatype/predefined.hpp"
#include "mpi/constants.hpp"

namespace shoal::mpi::io {

// Its functions may run the program's code, and throw.
struct Representation {
  // The size of a predefined type. It is empty for the native form.
  std::function<Count(const datatype::Datatype&)> bytes_of = {};
  // Between whole elements and their form in the file. An empty one leaves the bytes as they are.
  std::function<void(const Buffer& from, std::byte* to)> encode = {};
  std::function<void(std::byte* from, const Buffer& to)> decode = {};
};

// The binding layer owns one, for as long as the process lives.
class Representations {
 public:
  Representations(datatype::Predefined& predefined, const datatype::ArrayConstants& constants);

  // MPI_Register_datarep.
  void add(std::string_view name, Representation representation);
  const Representation& find(std::string_view name) const;
  // `type` as it lies in a file.
  Ref<const datatype::Datatype> lay_out(const datatype::Datatype& type,
                                        const Representation& representation) const;

  datatype::Predefined& types;

 private:
  const datatype::ArrayConstants constants_;
  std::map<std::string, Representation, std::less<>> known_;
};

}  // namespace shoal::mpi::io
