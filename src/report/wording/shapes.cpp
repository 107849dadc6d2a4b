// FastFlowLM's models, and the shapes that their streams and xclbins are made for.
#include "report/wording/words.h"

namespace xdna::wording {
namespace {

std::string blocks_text(const flm::Vocabulary& vocabulary) {
  return fmt::format("{} to {} ({} blocks)", vocabulary.least, vocabulary.most, vocabulary.blocks);
}

std::string family_text(const flm::WrongWeights::Rotary& rotary) {
  const bool llama_stream = rotary.bytes < rotary.built_bytes;
  return fmt::format("{}: it sends {} of rotary and norm data, not {}",
                     llama_stream ? "a Llama stream on a Qwen3 design" : "a Qwen3 stream on a Llama design",
                     size_text(rotary.bytes), size_text(rotary.built_bytes));
}

Words shape_words(const flm::WrongWeights& wrong) {
  std::vector<std::string> phrases;
  phrases.reserve(wrong.sizes.size() + 1);
  for (const flm::WrongSize& size : wrong.sizes)
    phrases.push_back(fmt::format("{} {}, where the design is built for {}", size.key, size.asked, size.built));
  if (const auto& vocabulary = wrong.vocabulary) {
    phrases.push_back(fmt::format("vocab_size {}, where the design is built for {}", blocks_text(vocabulary->asked),
                                  blocks_text(vocabulary->built)));
  }

  Words words;
  if (wrong.rotary && !wrong.weights_differ()) {
    words.text = "this is " + family_text(*wrong.rotary);
    return words;
  }
  words.text = "the stream is for another model shape than its design";
  if (!phrases.empty()) words.text = fmt::format("the stream is for {}", fmt::join(phrases, "; and for "));
  if (wrong.bytes != wrong.built_bytes) {
    words.details.push_back(fmt::format("It sends {} of weights on each channel, and the cores expect {}",
                                        size_text(wrong.bytes), size_text(wrong.built_bytes)));
  }
  if (wrong.rotary) words.details.push_back("It is also " + family_text(*wrong.rotary));
  return words;
}

Words shape_words(const flm::WrongRatio& wrong) {
  Words words;
  words.text = fmt::format("the stream is for GQA ratio {} and the design for ratio {}", wrong.asked, wrong.built);
  if (wrong.hidden_sizes.empty()) return words;
  std::vector<std::string> sizes;
  sizes.reserve(wrong.hidden_sizes.size());
  for (const uint32_t size : wrong.hidden_sizes) sizes.push_back(std::to_string(size));
  words.details.push_back(fmt::format(
      "FLM chose the stream from hidden_size, not from the head counts: its Llama engine takes ratio {} for {}",
      wrong.asked, list_text(sizes)));
  return words;
}

Words shape_words(const flm::WideQuery& wide) {
  Words words;
  words.text = fmt::format(
      "FLM sizes this stream as num_key_value_heads times ratio {}, which makes Q {} wide: wider than the buffers that "
      "it sizes from num_attention_heads",
      wide.ratio, wide.width);
  if (const auto& heads = wide.heads) {
    words.details.push_back(
        fmt::format("It is for {} {}, where layer.xclbin is built for {}", heads->key, heads->asked, heads->built));
  }
  return words;
}

/// "model's head_dim does", or "model does" where no one dimension is at fault.
std::string misfit_subject(const std::vector<std::string>& dimensions) {
  if (dimensions.empty()) return "model does";
  return fmt::format("model's {} {}", list_text(dimensions), dimensions.size() == 1 ? "does" : "do");
}

std::string misfit_sentence(const Diagnosis& diagnosis) {
  return fmt::format("This {} not fit the NPU code that FastFlowLM loads for it.",
                     misfit_subject(diagnosis.dimensions));
}

std::string assumption_sentence(const flm::Assumption& assumption) {
  using Kind = flm::Assumption::Kind;
  switch (assumption.kind) {
    case Kind::TopLevelWins:
      return fmt::format("{} is {} at the top level and {} in text_config; FastFlowLM reads the first.",
                         list_text(assumption.keys), assumption.top_level, assumption.nested);
    case Kind::FromTextConfig:
      return fmt::format("Taken from text_config: {}. FastFlowLM 0.9.45 reads only top-level keys, so copy them there.",
                         list_text(assumption.keys));
    case Kind::KeyValueHeadsAbsent: return "num_key_value_heads is absent, and is taken to equal num_attention_heads.";
    case Kind::HeadDimAbsent:
      return "head_dim is absent, and is taken as hidden_size / num_attention_heads. FastFlowLM 0.9.45 reads an absent "
             "key as 0, so add it.";
    case Kind::IntermediateSizeAdjusted:
      return "block_auto_adjust_ff_dim is set, so intermediate_size is not the MLP's real size, and is not compared.";
  }
  return "";
}

void advise_on_sets(const ModelFit& model, Words& words) {
  if (model.fitting_sets.empty()) {
    words.advice = "None that is installed fits, so use a model with the built values below.";
    words.next_step =
        "No installed set fits this model. Change the model to the built values, or have xclbins built for it: "
        "docs/flm-shapes.md says what that takes.";
    return;
  }
  words.advice = fmt::format("The code for {} fits: use it as the next step below says.", model.fitting_sets.front());
  words.next_step = fmt::format(
      "FastFlowLM loads the set that has the name of the model's folder. Copy or link {} to {} in its xclbins folder, "
      "and take the addr_* keys from that set's own config.json.",
      model.fitting_sets.front(), model.set);
}

Words model_misfit(const ModelFit& model, const Diagnosis& diagnosis) {
  Words words;
  std::vector<std::string> phrases;
  for (const Finding& finding : diagnosis.findings) {
    // The engine's choice follows from a wrong dimension, if there is one.
    if (std::holds_alternative<causes::EngineChoice>(finding.cause) && !phrases.empty()) continue;
    phrases.push_back(words_for(finding, diagnosis).text);
    words.told.push_back(&finding);
  }
  words.text = fmt::format("the model does not fit {}: {}", model.set, fmt::join(phrases, "; "));
  words.happened = misfit_sentence(diagnosis);
  advise_on_sets(model, words);
  return words;
}

Words model_with_no_misfit(const grounds::ModelCheck& check, const ModelFit& model) {
  using Set = grounds::ModelCheck::Set;
  Words words;
  switch (check.set) {
    case Set::Compared:
      words.text = fmt::format("the model fits {} in every dimension that can be read from it", model.set);
      words.happened = "This model fits the NPU code that FastFlowLM loads for it.";
      words.advice = words.next_step = "If it hangs all the same, run it under `xdna-trace record`.";
      break;
    case Set::NotInstalled:
      words.text = fmt::format("none of the {} is named {}, so FastFlowLM has none to load for this model",
                               count_text(check.installed_sets, "installed xclbin set"), model.set);
      words.happened = "FastFlowLM has no NPU code under this model's name.";
      advise_on_sets(model, words);
      if (model.fitting_sets.empty()) words.advice = "None that is installed fits, so use a model that it supports.";
      break;
    case Set::Unreadable:
      words.text = model.set + " has a file that cannot be read";
      words.happened = "FastFlowLM's NPU code for this model is missing or damaged.";
      words.advice = "Install FastFlowLM again.";
      words.next_step = "Install FastFlowLM's xclbins again.";
      break;
    case Set::UnknownLayout:
      words.text = model.set + " has a layer.xclbin whose layout is unknown";
      words.happened = "xdna-trace does not know this model's NPU code, so cannot tell whether it fits.";
      words.advice = words.next_step = "Run the model under `xdna-trace record`.";
      break;
  }
  return words;
}

}  // namespace

Words words_for(const causes::StreamShape& cause, const Diagnosis& /*diagnosis*/) {
  return std::visit([](const auto& difference) { return shape_words(difference); }, cause.mismatch.difference);
}

Words words_for(const causes::ModelShape& cause, const Diagnosis& /*diagnosis*/) {
  Words words;
  words.text = fmt::format("{} is {}, built for {}", cause.fit.key, cause.fit.configured, cause.fit.built);
  return words;
}

Words words_for(const causes::EngineChoice& cause, const Diagnosis& /*diagnosis*/) {
  Words words;
  words.text = fmt::format(
      "FLM's Llama engine chooses its prefill attention stream from hidden_size: for {} it sends one for GQA ratio {}, "
      "and attn.xclbin is built for ratio {}",
      cause.hidden_size, cause.ratio, cause.built_ratio);
  return words;
}

Words words_for(const grounds::ModelCheck& check, const Diagnosis& diagnosis) {
  const ModelFit model = diagnosis.model.value_or(ModelFit{});
  Words words = diagnosis.findings.empty() ? model_with_no_misfit(check, model) : model_misfit(model, diagnosis);
  if (!check.family.empty()) {
    words.evidence.push_back(
        fmt::format("The built values are read from the rings, routes and core code of the {} layout.", check.family));
  }
  for (const flm::Assumption& assumption : check.assumptions) words.evidence.push_back(assumption_sentence(assumption));
  for (const std::string& error : check.read_errors) words.missing.push_back(capitalised(error) + ".");

  std::vector<std::string> not_compared;
  for (const flm::Fit& fit : model.dimensions) {
    if (!fit.fits) not_compared.push_back(fit.key);
  }
  if (!not_compared.empty() && check.set != grounds::ModelCheck::Set::NotInstalled)
    words.missing.push_back(fmt::format("Not compared: {}.", list_text(not_compared)));
  return words;
}

void advise_on_shape(const Diagnosis& diagnosis, Words& words) {
  words.happened = misfit_sentence(diagnosis);
  words.advice = "Run `xdna-trace check --model ~/.config/flm/models/NAME` to see which sizes work.";
  words.next_step = fmt::format(
      "FastFlowLM's xclbins are built for one model shape, and this {} not fit these. `xdna-trace check --model "
      "MODEL_DIR` lists the values that do, and the installed xclbins that fit this model.",
      misfit_subject(diagnosis.dimensions));
}

}  // namespace xdna::wording
