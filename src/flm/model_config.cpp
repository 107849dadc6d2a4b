#include "flm/model_config.h"

#include <cmath>
#include <nlohmann/json.hpp>

#include "base/file.h"
#include "base/text.h"

namespace xdna::flm {
namespace {

using nlohmann::json;

constexpr double kMaxSize = 1 << 24;
constexpr int kMaxDepth = 64;

Result<json> parse_object(ByteView text) {
  bool too_deep = false;
  const auto watch_depth = [&](int depth, json::parse_event_t, json&) { return !(too_deep |= depth > kMaxDepth); };
  try {
    json root = json::parse(text, watch_depth);
    if (too_deep) return fail("it is nested more than {} deep, so it is not a model's config.json", kMaxDepth);
    if (root.is_object()) return root;
  } catch (const json::exception& error) {
    const std::string_view what = error.what();
    return fail("not valid JSON in UTF-8, so FastFlowLM cannot read it either: {}",
                printable(slice(what, what.find("] ") + 2, 200)));
  }
  return fail("it holds no JSON object, so it is not a model's config.json");
}

Result<std::optional<uint32_t>> size_in(const json& object, const std::string& key) {
  if (!object.is_object() || !object.contains(key) || object[key].is_null()) return std::nullopt;
  const json& value = object[key];
  const double number = value.is_number() ? value.get<double>() : 0;
  if (number < 1 || number > kMaxSize || number != std::floor(number)) {
    return fail("{} is {}; it must be a whole number from 1 to {}, without quotes", key,
                value.dump(-1, ' ', true).substr(0, 40), kMaxSize);
  }
  return static_cast<uint32_t>(number);
}

}  // namespace

std::optional<uint32_t> ModelConfig::size(const std::string& key) const {
  const auto found = sizes.find(key);
  return found != sizes.end() ? std::optional(found->second) : std::nullopt;
}

Result<ModelConfig> parse_model_config(ByteView text) {
  const json root = TRY(parse_object(text));
  const json nested = root.value("text_config", json());
  ModelConfig config;
  for (const json& object : {nested, root}) {
    if (object.is_object() && object.value("model_type", json()).is_string())
      config.model_type = printable(object["model_type"].get<std::string>());
  }

  std::vector<std::string> from_nested;
  for (const char* key : kSizeKeys) {
    const auto outer = TRY(size_in(root, key));
    const auto inner = TRY(size_in(nested, key));
    if (outer || inner) config.sizes[key] = outer.value_or(inner.value_or(0));
    if (inner && !outer) from_nested.emplace_back(key);
    if (outer && inner && outer != inner) {
      config.assumptions.push_back(
          {.kind = Assumption::Kind::TopLevelWins, .keys = {key}, .top_level = *outer, .nested = *inner});
    }
  }
  if (!from_nested.empty()) {
    config.assumptions.push_back({.kind = Assumption::Kind::FromTextConfig, .keys = from_nested});
  }
  for (const char* key : kAddressKeys) {
    // FastFlowLM reads an absent one as 0, so that is how people write one that they do not know.
    if (root.value(key, json()) == 0) continue;
    if (const auto address = TRY(size_in(root, key))) config.sizes[key] = *address;
  }
  const auto hidden = config.size("hidden_size");
  const auto heads = config.size("num_attention_heads");
  if (!hidden)
    return fail("it has no hidden_size, at the top level or in text_config; is it a language model's config.json?");
  if (heads && config.sizes.try_emplace("num_key_value_heads", *heads).second) {
    config.assumptions.push_back({.kind = Assumption::Kind::KeyValueHeadsAbsent});
  }
  if (heads && *hidden % *heads == 0 && config.sizes.try_emplace("head_dim", *hidden / *heads).second) {
    config.assumptions.push_back({.kind = Assumption::Kind::HeadDimAbsent});
  }
  if (root.value("block_auto_adjust_ff_dim", json()) == true && config.sizes.erase("intermediate_size") != 0) {
    config.assumptions.push_back({.kind = Assumption::Kind::IntermediateSizeAdjusted});
  }
  return config;
}

Result<ModelConfig> load_model_config(const std::string& path) {
  constexpr size_t kMaxBytes = 16 * kMiB;
  const Bytes text = TRY(read_file(path, kMaxBytes));
  return within(printable(path), parse_model_config(text));
}

}  // namespace xdna::flm
