#pragma once

#include <string>
#include <vector>

namespace xdna {

/// Rows of cells; the first row is the heading.
using Table = std::vector<std::vector<std::string>>;

/// Columns padded to line up, indented by two spaces.
std::string aligned(const Table& table);
std::string aligned_row(const std::vector<std::string_view>& cells, const std::vector<size_t>& widths);
std::string markdown(const Table& table);

}  // namespace xdna
