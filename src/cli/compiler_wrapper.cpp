#include "cli/compiler_wrapper.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <map>

#include "base/error.hpp"
#include "base/version.hpp"
#include "base/words.hpp"

namespace shoal::cli {
namespace {

using Arguments = std::vector<std::string>;

struct Abi {
  std::string_view name;
  const char* include_folder;
  const char* library_folder;
  const char* library;
  const char* fortran_library;
};
constexpr std::array<Abi, 3> abis{{
    {"standard", "/include", "/lib", "mpi_abi", "mpifort_abi"},
    {"mpich", "/include/shoal/mpich", "/lib/shoal/mpich", "mpi", "mpifort"},
    {"openmpi", "/include/shoal/openmpi", "/lib/shoal/openmpi", "mpi", nullptr},
}};

enum class Query {
  none,
  command,
  compile_command,
  link_command,
  compiler,
  compile_flags,
  link_flags,
  include_folders,
  library_folders,
  libraries,
  version,
};

// MPICH's and Open MPI's spellings, which build systems try in turn.
Query query_named(std::string_view flag) {
  static const std::map<std::string_view, Query> queries{
      {"-show", Query::command},
      {"-showme", Query::command},
      {"-compile-info", Query::compile_command},
      {"-compile_info", Query::compile_command},
      {"-link-info", Query::link_command},
      {"-link_info", Query::link_command},
      {"-showme:command", Query::compiler},
      {"-showme:compile", Query::compile_flags},
      {"-show-compile-info", Query::compile_flags},
      {"-showme:link", Query::link_flags},
      {"-show-link-info", Query::link_flags},
      {"-showme:incdirs", Query::include_folders},
      {"-showme:libdirs", Query::library_folders},
      {"-showme:libs", Query::libraries},
      {"-showme:version", Query::version},
  };
  const auto found = queries.find(flag);
  return found == queries.end() ? Query::none : found->second;
}

struct Request {
  const Abi* abi = abis.data();
  Query query = Query::none;
  std::string compiler;
  Arguments passed_on;
};

const Abi* abi_named(std::string_view name) {
  const auto* abi = std::ranges::find(abis, name, &Abi::name);
  if (abi == abis.end()) {
    fail(ErrorClass::arg, "-mpi-abi: {} is not one of standard, mpich and openmpi",
         in_quotes(name));
  }
  return abi;
}

std::string default_compiler(const Wrapper& wrapper) {
  constexpr std::array<std::pair<const char*, const char*>, 3> variables_and_compilers{
      {{"CC", "cc"}, {"CXX", "c++"}, {"FC", "gfortran"}}};
  const auto [variable, compiler] =
      variables_and_compilers[static_cast<std::size_t>(wrapper.language)];
  // Intel MPI's mpiicc runs icc, and so on. Shoal's Fortran modules are gfortran's alone.
  const bool is_intels = wrapper.name.starts_with("mpii") && wrapper.language != Language::fortran;
  std::vector<const char*> families{"SHOAL", "MPICH", "OMPI"};
  if (is_intels) families = {"SHOAL", "I_MPI"};
  for (const char* family : families) {
    const char* value = wrapper.lookup(text("{}_{}", family, variable).c_str());
    if (value && !trimmed(value).empty()) return value;
  }
  return is_intels ? wrapper.name.substr(3) : compiler;
}

Request read_request(const Wrapper& wrapper, const Arguments& arguments) {
  Request request;
  request.compiler = default_compiler(wrapper);
  for (const std::string& argument : arguments) {
    const auto flag = std::string_view(argument).substr(argument.starts_with("--") ? 1 : 0);
    const std::string_view value = flag.substr(flag.find('=') + 1);
    if (const Query query = query_named(flag); query != Query::none) {
      request.query = query;
    } else if (flag.starts_with("-cc=") || flag.starts_with("-cxx=") || flag.starts_with("-fc=")) {
      if (trimmed(value).empty()) fail(ErrorClass::arg, "{} needs a compiler", flag);
      request.compiler = value;
    } else if (flag.starts_with("-mpi-abi=")) {
      request.abi = abi_named(value);
    } else if (flag == "-mpi-abi" || flag == "-mpi_abi") {
      request.abi = abis.data();
    } else if (flag != "-mt_mpi") {  // Intel MPI's, for a library that takes threads
      request.passed_on.push_back(argument);
    }
  }
  return request;
}

// "ccache gcc" is two words, but the path of a compiler may hold a space.
Arguments compiler_words(const std::string& compiler) {
  return ::access(compiler.c_str(), X_OK) == 0 ? Arguments{compiler} : split(compiler, " \t\r\n");
}

bool stops_before_linking(const Arguments& arguments) {
  constexpr std::array<std::string_view, 6> flags{"-c", "-E", "-S", "-M", "-MM", "-fsyntax-only"};
  for (std::size_t index = 0; index < arguments.size(); ++index) {
    if (arguments[index].starts_with("-X")) {
      ++index;  // the next word is another tool's, as in "-Xlinker -E"
    } else if (std::ranges::find(flags, arguments[index]) != flags.end()) {
      return true;
    }
  }
  return false;
}

// Without any input, as in "mpicc -v", a library on the line would make the compiler link.
bool has_input(const Arguments& arguments) {
  return std::ranges::any_of(arguments, [](const std::string& word) {
    return !word.starts_with('-') || word == "-" || word.starts_with("-l") ||
           word.starts_with("-Wl,");
  });
}

// For a shell, and for CMake, which knows only double quotes that follow the flag: -I"a b".
std::string shown(const std::string& word) {
  constexpr std::string_view special = " \t\n\"'\\$`&|;<>()*?[]{}#~!";
  if (!word.empty() && word.find_first_of(special) == std::string::npos) return word;
  std::size_t flag_size = 0;
  for (const std::string_view flag : {"-I", "-L", "-Wl,"}) {
    if (word.starts_with(flag)) flag_size = flag.size();
  }
  std::string result = word.substr(0, flag_size) + '"';
  for (const char letter : word.substr(flag_size)) {
    if (letter == '"' || letter == '\\' || letter == '$' || letter == '`') result += '\\';
    result += letter;
  }
  return result + '"';
}

WrapperAction show(const Arguments& words) {
  std::string line;
  for (const std::string& word : words) line += (line.empty() ? "" : " ") + shown(word);
  return {line, {}};
}

Arguments joined(std::initializer_list<Arguments> parts) {
  Arguments all;
  for (const Arguments& part : parts) all.insert(all.end(), part.begin(), part.end());
  return all;
}

}  // namespace

WrapperAction wrap_compiler(const Wrapper& wrapper, const Arguments& arguments) {
  const auto [abi, query, compiler_line, passed_on] = read_request(wrapper, arguments);
  const std::string headers = wrapper.prefix + abi->include_folder;
  const std::string libraries = wrapper.prefix + abi->library_folder;
  const Arguments compiler = compiler_words(compiler_line);
  Arguments compile{"-I" + headers};
  Arguments names{abi->library};
  if (wrapper.language == Language::fortran) {
    if (!abi->fortran_library) {
      fail(ErrorClass::arg,
           "-mpi-abi: Shoal has no Fortran modules for {}; build with Open MPI's mpifort",
           abi->name);
    }
    names.insert(names.begin(), abi->fortran_library);
    // With mpif.h, one routine gets buffers of all types, which gfortran takes for an error.
    if (compiler_line.find("gfortran") != std::string::npos)
      compile.emplace_back("-fallow-argument-mismatch");
  }
  Arguments link{"-L" + libraries, "-Wl,-rpath," + libraries};
  for (const std::string& name : names) link.push_back("-l" + name);
  if (!wrapper.sanitizers.empty()) {
    compile.push_back("-fsanitize=" + wrapper.sanitizers);
    link.push_back(compile.back());
  }
  const Arguments compiling = joined({compiler, compile, passed_on});
  const Arguments linking = joined({compiling, link});
  const bool may_link = !stops_before_linking(passed_on);

  switch (query) {
    case Query::none: break;
    case Query::command: return show(may_link ? linking : compiling);
    case Query::compile_command: return show(compiling);
    case Query::link_command: return show(linking);
    case Query::compiler: return show(compiler);
    case Query::compile_flags: return show(compile);
    case Query::link_flags: return show(link);
    case Query::include_folders: return show({headers});
    case Query::library_folders: return show({libraries});
    case Query::libraries: return show(names);
    case Query::version: return {text("Shoal {}", version()), {}};
  }
  return {std::nullopt, may_link && has_input(passed_on) ? linking : compiling};
}

}  // namespace shoal::cli
