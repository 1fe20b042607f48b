// What mpicc, mpicxx and mpifort make of their arguments.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace shoal::cli {

enum class Language { c, cxx, fortran };

struct Wrapper {
  Language language = Language::c;
  std::string prefix;
  std::string sanitizers;  // those that Shoal's libraries were built with; a program needs them too
  std::function<const char*(const char*)> lookup;  // of environment variables
  std::string name = {};                           // by which it was called
};

struct WrapperAction {
  std::optional<std::string> answer;  // to print; otherwise `command` is to be run
  std::vector<std::string> command;
};

WrapperAction wrap_compiler(const Wrapper& wrapper, const std::vector<std::string>& arguments);

}  // namespace shoal::cli
