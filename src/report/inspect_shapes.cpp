#include <nlohmann/json.hpp>

#include "base/text.h"
#include "report/inspect.h"
#include "report/table.h"

namespace xdna {
namespace {

std::string figure(std::optional<uint32_t> value) { return value ? std::to_string(*value) : "?"; }

std::string heads_text(std::optional<uint32_t> width, std::optional<uint32_t> head_dim) {
  return width && head_dim ? fmt::format("{} x {}", *width / *head_dim, *head_dim) : figure(width);
}

std::vector<std::string> shape_cells(const flm::Signature& signature) {
  const flm::LayerSignature layer = signature.layer.value_or(flm::LayerSignature{"unknown", {}});
  const flm::Shape& shape = layer.shape;
  const uint32_t hidden = shape.hidden.value_or(0);
  const uint32_t most = shape.vocabulary_blocks.value_or(0) * hidden;
  return {layer.family,
          figure(shape.hidden),
          figure(shape.intermediate),
          heads_text(shape.query_width, shape.head_dim),
          heads_text(shape.key_value_width, shape.head_dim),
          most != 0 ? fmt::format("{} to {}", most - hidden + 1, most) : "?",
          signature.attention ? std::to_string(signature.attention->gqa_ratio) : "?"};
}

}  // namespace

std::string signature_text(const flm::Signature& signature) {
  if (signature.attention)
    return fmt::format("FastFlowLM prefill attention, routed for GQA ratio {}\n", signature.attention->gqa_ratio);
  if (!signature.layer) return "Model shape unknown: this is not a FastFlowLM layout that we can read\n";
  const std::vector<std::string> cells = shape_cells(signature);
  return fmt::format("FastFlowLM decode layer, {} layout: hidden {}, intermediate {}, Q {}, K/V {}, vocabulary {}\n",
                     cells[0], cells[1], cells[2], cells[3], cells[4], cells[5]);
}

Json signature_json(const flm::Signature& signature) {
  Json out;
  if (const auto& layer = signature.layer) {
    const flm::Shape& shape = layer->shape;
    out["layout"] = layer->family;
    for (const auto& [key, value] : {std::pair("hidden_size", shape.hidden),
                                     {"intermediate_size", shape.intermediate},
                                     {"head_dim", shape.head_dim},
                                     {"query_width", shape.query_width},
                                     {"key_value_width", shape.key_value_width},
                                     {"vocabulary_blocks", shape.vocabulary_blocks}}) {
      out[key] = value ? Json(*value) : Json();
    }
  }
  if (signature.attention) out["gqa_ratio"] = signature.attention->gqa_ratio;
  return out;
}

std::string sets_text(const std::vector<flm::XclbinSet>& sets) {
  std::vector<std::pair<std::vector<std::string>, std::vector<std::string>>> shapes;  // and the sets that have each
  std::string problems;
  for (const flm::XclbinSet& set : sets) {
    const std::vector<std::string> cells = shape_cells(set.signature);
    auto same = std::ranges::find(shapes, cells, &decltype(shapes)::value_type::first);
    if (same == shapes.end()) same = shapes.insert(same, {cells, {}});
    same->second.push_back(set.name);
    for (const std::string& problem : set.problems) problems += "\n" + problem + "\n";
  }
  Table table{{"Set", "Layout", "Hidden", "Intermediate", "Q", "K/V", "Vocabulary", "Prefill GQA ratio"}};
  for (const auto& [cells, names] : shapes) {
    table.push_back(cells);
    table.back().insert(table.back().begin(), list_text(names));
  }
  return markdown(table) + problems;
}

Json sets_json(const std::vector<flm::XclbinSet>& sets) {
  Json list = Json::array();
  for (const flm::XclbinSet& set : sets)
    list.push_back({{"name", set.name}, {"flm", signature_json(set.signature)}, {"problems", set.problems}});
  return {{"kind", "xclbin-sets"}, {"sets", list}};
}

}  // namespace xdna
