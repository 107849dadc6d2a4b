#include "report/table.h"

#include <fmt/format.h>

namespace xdna {

std::string aligned_row(const std::vector<std::string_view>& cells, const std::vector<size_t>& widths) {
  std::string line;
  for (size_t i = 0; i < cells.size(); ++i) line += fmt::format("  {:<{}}", cells[i], widths[i]);
  return line.substr(0, line.find_last_not_of(' ') + 1) + "\n";
}

std::string aligned(const Table& table) {
  std::vector<size_t> widths;
  for (const auto& row : table) {
    widths.resize(std::max(widths.size(), row.size()));
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  std::string out;
  for (const auto& row : table) out += aligned_row({row.begin(), row.end()}, widths);
  return out;
}

std::string markdown(const Table& table) {
  std::string out;
  for (const auto& row : table) {
    out += fmt::format("| {} |\n", fmt::join(row, " | "));
    if (&row == &table.front())
      out += fmt::format("|{}|\n", fmt::join(std::vector<std::string>(row.size(), "---"), "|"));
  }
  return out;
}

}  // namespace xdna
