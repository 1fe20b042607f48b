#include "fortran/arguments.hpp"

#include <algorithm>
#include <cstring>

namespace shoal::fortran {
namespace {

// No call writes this string, so it shows that none was written.
constexpr const char* unwritten = "\x01\x7f";

}  // namespace

int remote_size(int comm) {
  int is_inter = 0;
  int size = 0;
  if (PMPI_Comm_test_inter(from_int<MPI_Comm>(comm), &is_inter) != MPI_SUCCESS) return 0;
  (is_inter ? PMPI_Comm_remote_size : PMPI_Comm_size)(from_int<MPI_Comm>(comm), &size);
  return size;
}

std::pair<int, int> degrees(int comm) {
  const auto handle = from_int<MPI_Comm>(comm);
  int topology = MPI_UNDEFINED;
  int in = 0;
  int out = 0;
  int other = 0;
  PMPI_Topo_test(handle, &topology);
  if (topology == MPI_DIST_GRAPH) PMPI_Dist_graph_neighbors_count(handle, &in, &out, &other);
  if (topology == MPI_CART && PMPI_Cartdim_get(handle, &other) == MPI_SUCCESS) in = out = 2 * other;
  if (topology == MPI_GRAPH && PMPI_Comm_rank(handle, &other) == MPI_SUCCESS) {
    PMPI_Graph_neighbors_count(handle, other, &in);
    out = in;
  }
  return {in, out};
}

int at_root(int count, int root, int comm) {
  int rank = -1;
  PMPI_Comm_rank(from_int<MPI_Comm>(comm), &rank);
  return rank == root ? std::max(count, 0) : 0;
}

Text::Text(const char* characters, std::size_t length, Trimming trimming) {
  std::string_view text(characters, length);
  text = text.substr(0, text.find_last_not_of(' ') + 1);
  if (trimming == both_ends && !text.empty()) text.remove_prefix(text.find_first_not_of(' '));
  text_ = text;
}

Text::~Text() = default;

TextOutput::TextOutput(char* characters, std::size_t length)
    : characters_(characters), length_(length) {
  std::memcpy(text_, unwritten, std::strlen(unwritten) + 1);
}

TextOutput::~TextOutput() {
  const std::string_view text = text_;
  if (text == unwritten) return;
  std::fill(characters_ + text.copy(characters_, length_), characters_ + length_, ' ');
}

Words::Words(const char* characters, std::size_t length, int count, int stride) {
  for (int index = 0; index != count; ++index, characters += length * stride) {
    std::string word(Text(characters, length, Text::both_ends));
    if (count == until_blank && word.empty()) break;
    words_.push_back(std::move(word));
  }
  for (std::string& word : words_) pointers_.push_back(word.data());
  pointers_.push_back(nullptr);
}

WordLists::WordLists(const char* characters, std::size_t length, int count) {
  if (is_no_arguments(characters)) return;
  for (int row = 0; row < count; ++row) {
    lists_.emplace_back(characters + row * length, length, Words::until_blank, count);
  }
  pointers_.assign(lists_.begin(), lists_.end());
}

std::vector<MPI_Aint> widened(const int* values, int count) {
  return {values, values + std::max(count, 0)};
}

}  // namespace shoal::fortran
