#include "bundle/allow_list.h"

#include <map>

#include "base/text.h"
#include "logs/signs.h"

namespace xdna {
namespace {

bool is_listed(std::string_view list, std::string_view word) { return std::ranges::count(split(list, " "), word) != 0; }

bool is_allowed(const google::protobuf::FieldDescriptor& field) {
  // Names, frames, log lines and packets are on it only because the redactor rewrites them.
  static const std::map<std::string_view, std::string_view> kAllowed{
      {"Header", "tool_version boottime_ns machine probes program stall_ns stream_mode derived scope unprivileged"},
      {"Machine", "kernel device firmware virtual_npu module_btf timeout_ms timeout_parameter"},
      {"Event",
       "tid call returned marker mailbox interrupt client_opened client_closed mapped timeout command_error log lost "
       "tick "
       "late_stream query_started query_answered end status fault power crash driver stack trimmed earlier_jobs"},
      {"ClientOpened", "client pid name minor inner_pid found"},
      {"Call", "client pid number handle submit wait pdi_blobs pdi_hashes found"},
      {"Submit", "command_buffer argument_buffers chain_packet commands type"},
      {"Command", "packet stream_blob"},
      {"Wait", "syncobjs points timeout_ns flags partial"},
      {"Return", "result seq queue state handle syncobj tiles buffer"},
      {"Buffer", "type bytes address device_address map_offset"},
      {"Mapped", "client map_offset address bytes"},
      {"Marker", "stage queue seq state"},
      {"Mailbox", "response channel opcode id from_worker"},
      {"Interrupt", "irq worker"},
      {"Timeout", "returned reset"},
      {"Status", "status command"},
      {"Fault", "address write"},
      {"Power", "resume returned result"},
      {"Crash", "client signal"},
      {"Stack", "client running kernel user"},
      {"EarlierJobs", "client context count"},
      {"Log", "level text"},
      {"Lost", "events log_lines"},
      {"LateStream", "client context seq command blob in_wait"},
      {"QueryAnswered", "result duration_ns contexts array_result array_status array_columns array_context"},
      {"ContextState", "pid handle submissions completions op_index context_pc fatal_type exception_type exception_pc"},
      {"End", "exit_status"}};
  static std::map<const void*, bool> answers;
  const auto [answer, added] = answers.try_emplace(&field);
  if (const auto list = added ? kAllowed.find(field.containing_type()->name()) : kAllowed.end(); list != kAllowed.end())
    answer->second = is_listed(list->second, field.name());
  return answer->second;
}

}  // namespace

void keep_allowed_fields(google::protobuf::Message& message) {
  const google::protobuf::Reflection& access = *message.GetReflection();
  access.MutableUnknownFields(&message)->Clear();
  std::vector<const google::protobuf::FieldDescriptor*> fields;
  access.ListFields(message, &fields);
  for (const auto* field : fields) {
    if (!is_allowed(*field)) {
      access.ClearField(&message, field);
    } else if (field->message_type() != nullptr && !field->is_repeated()) {
      keep_allowed_fields(*access.MutableMessage(&message, field));
    } else if (field->message_type() != nullptr) {
      for (int i = 0; i < access.FieldSize(message, field); ++i)
        keep_allowed_fields(*access.MutableRepeatedMessage(&message, field, i));
    }
  }
}

std::string public_name(const std::string& name) {
  return name.empty() ||
                 is_listed(
                     "flm flm-real lemonade-server xrt-smi xrt-runner xdna-trace xdna-trace-runn xdna-trace-runner",
                     name)
             ? name
             : "program";
}

std::string public_frame(const std::string& frame) {
  // "symbol+0x12 (file)", or "file+0x12".
  const size_t open = frame.rfind(" (");
  const std::string file = frame.ends_with(')') && open != std::string::npos
                               ? frame.substr(open + 2, frame.size() - open - 3)
                               : frame.substr(0, frame.rfind('+'));
  const size_t suffix = file.find(".so");
  const bool versioned =
      suffix != std::string::npos && file.find_first_not_of(".0123456789", suffix + 3) == std::string::npos;
  constexpr std::string_view kLibraries =
      "libc libdrm libstdc++ libxrt_core libxrt_coreutil libxrt_driver_xdna "
      // FastFlowLM's
      "libdequant libdequant_new libgemm libgemma4e_npu libgemma_embedding libgemma_npu libgemma_text_npu "
      "libgpt_oss_npu liblfm2_npu libllama_npu liblm_head libmha libnanbeige_npu libphi4_npu libq4_npu_eXpress "
      "libqwen2_npu libqwen2vl_npu libqwen3_5vl_npu libqwen3_6_moe_npu libqwen3_npu libqwen3vl_npu libwhisper_npu";
  const bool known =
      versioned ? is_listed(kLibraries, file.substr(0, suffix)) : !file.empty() && public_name(file) == file;
  return known ? frame : "(the program's own code)";
}

bool is_public_line(std::string_view line) {
  const auto sign = line.starts_with("amdxdna ") ? logs::sign_of(line) : std::nullopt;
  return sign && sign->from_kernel && sign->kind != "driver-error" && line.find('/') == std::string_view::npos;
}

}  // namespace xdna
