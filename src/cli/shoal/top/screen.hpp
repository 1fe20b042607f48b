// Lays out what `shoal top` shows. It does no I/O.
#pragma once

#include <cstddef>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <vector>

namespace shoal::cli {

struct View {
  enum class Order { number, least_in_mpi, traffic, queues };
  static constexpr int orders = 4;

  Order order = Order::number;
  bool only_hosts = false;
  std::size_t first_row = 0;  // of the last table
  std::size_t columns = 80;
  std::optional<std::size_t> lines;  // none: all rows, and no line of keys
};

struct ScreenLine {
  std::string words;
  bool is_heading = false;
};

struct Screen {
  std::vector<ScreenLine> lines;
  std::size_t first_row = 0;  // the view's, or as far as the table goes
  std::size_t page_rows = 1;
};

// `status` is from with_rates().
Screen lay_out(const nlohmann::json& status, const View& view);

}  // namespace shoal::cli
