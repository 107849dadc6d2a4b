#include "report/json_report.h"

#include <nlohmann/json.hpp>

#include "array/registers.h"

namespace xdna {
namespace {

template <typename T>
void set_if(Json& object, const char* key, const std::optional<T>& value) {
  if (value) object[key] = *value;
}

Json finding_json(const Finding& finding) {
  Json out{{"kind", finding.kind}, {"severity", name_of(finding.severity)}, {"text", finding.text}};
  if (const auto& place = finding.place) {
    out.update({{"submission", place->submission}, {"pid", place->pid}, {"context", place->context}});
    set_if(out, "seq", place->seq);
    set_if(out, "sub_command", place->sub_command);
    if (!place->run.empty()) out["run"] = place->run;
  }
  set_if(out, "op", finding.op);
  if (const auto& channel = finding.channel) {
    out["tile"] = {{"column", channel->tile.column}, {"row", channel->tile.row}};
    out["channel"] = short_name_of(*channel);
  }
  set_if(out, "descriptor", finding.descriptor);
  set_if(out, "buffer", finding.argument);
  set_if(out, "bytes_sent", finding.bytes_sent);
  set_if(out, "bytes_expected", finding.bytes_expected);
  if (!finding.chain.empty()) out["chain"] = finding.chain;
  if (!finding.dimensions.empty()) out["dimensions"] = finding.dimensions;
  return out;
}

}  // namespace

Json to_json(const Report& report) {
  Json findings = Json::array();
  for (const Finding& finding : report.findings) findings.push_back(finding_json(finding));
  Json candidates = Json::array();
  for (const Verdict candidate : report.candidates) candidates.push_back(name_of(candidate));
  Json out{{"verdict", name_of(report.verdict)},
           {"confidence", name_of(report.confidence)},
           {"hang_observed", report.hang_observed},
           {"summary", report.summary},
           {"dimensions", report.dimensions},
           {"candidates", candidates},
           {"findings", findings},
           {"evidence", report.evidence},
           {"ruled_out", report.ruled_out},
           {"missing", report.missing},
           {"next_step", report.next_step}};
  set_if(out, "submission", report.submission);
  if (const auto& source = report.source) {
    out["capture"] = {{"virtual_npu", source->virtual_npu}, {"kernel", source->kernel},
                      {"complete", source->complete},       {"submissions", source->submissions},
                      {"commands", source->commands},       {"streams_checked", source->streams_checked},
                      {"lost_events", source->lost_events}};
  }
  return out;
}

std::string json_text(const Json& value, bool compact) {
  return value.dump(compact ? -1 : 2, ' ', true, Json::error_handler_t::replace) + "\n";
}

std::string json_text(const Report& report, bool compact) { return json_text(to_json(report), compact); }

}  // namespace xdna
