#include "kernels/attention.h"

#include <random>

#include "array/judge.h"
#include "formats/files.h"
#include "support/harness.h"

namespace xdna::test {
namespace {

class Memory : public HostMemory {
 public:
  explicit Memory(const AttentionShape& shape) {
    std::mt19937 random(3);
    for (const uint64_t size : attention_buffer_bytes(shape)) {
      buffers.emplace_back(size, '\0');
      for (size_t at = 0; at < size; at += 64) store<uint32_t>(buffers.back(), at, low_word(random()));
    }
  }
  bool read(uint32_t argument, uint64_t offset, std::span<char> data) override {
    return buffers.at(argument).copy(data.data(), data.size(), offset) == data.size();
  }
  bool write(uint32_t argument, uint64_t offset, ByteView data) override {
    put(buffers.at(argument), offset, data);
    return true;
  }
  std::vector<Bytes> buffers;
};

Outcome outcome(const AttentionShape& built, const AttentionShape& asked) {
  const Bytes xclbin = attention_xclbin(built);
  const Bytes stream = attention_stream(asked);
  const auto sizes = attention_buffer_bytes(asked);
  return Judge(must(extract_pdi(xclbin).and_then(parse_pdi)))
      .judge(must(parse_txn(stream)), {{sizes.begin(), sizes.end()}, true})
      .outcome;
}

}  // namespace

TEST_CASE("the routes fix the GQA ratio, not the head counts") {
  CHECK(outcome({32, 8}, {32, 8}) == Outcome::Safe);
  CHECK(outcome({32, 8}, {32, 16}) == Outcome::Deadlock);
  CHECK(outcome({16, 8}, {32, 16}) == Outcome::Safe);
}

TEST_CASE("a design hangs on every ratio but its own") {
  for (uint32_t built = 1; built <= 8; ++built) {
    for (uint32_t asked = 1; asked <= 8; ++asked) {
      CAPTURE(built, asked);
      CHECK(outcome({built, 1}, {8 * asked, 8}) == (built == asked ? Outcome::Safe : Outcome::Deadlock));
    }
  }
}

TEST_CASE("the xclbin depends only on the built shape, and the stream only on the requested one") {
  const TempDir folder;
  const auto emit = [&](const std::string& name, const std::string& options) {
    REQUIRE(shell(fmt::format("xdna-trace workload attention {} --emit {}", options, folder.path(name))).status == 0);
    return std::pair(contents(folder.path(name + "/attention.xclbin")), contents(folder.path(name + "/attention.txn")));
  };
  const auto kv8 = emit("a", "--kv-heads 8");
  const auto kv16 = emit("b", "--kv-heads 16 --tokens 100");
  const auto mixed = emit("c", "--kv-heads 16 --tokens 100 --built-for kv-heads=8");
  CHECK((kv8.first != kv16.first && kv8.second != kv16.second));
  CHECK((mixed.first == kv8.first));
  CHECK((mixed.second == kv16.second));
}

TEST_CASE("healthy shapes give the CPU's bytes, run after run, and end drained") {
  std::mt19937 random(4);
  for (int round = 0; round < 24; ++round) {
    const uint32_t kv_heads = 1 + low_word(random() % 9);
    const AttentionShape shape{kv_heads * (1 + low_word(random() % 16)), kv_heads,
                               std::array{64U, 96U, 128U, 256U}[random() % 4], 1 + low_word(random() % 100)};
    CAPTURE(shape.heads, shape.kv_heads, shape.head_dim, shape.tokens);
    must(validate(shape));
    const Bytes xclbin = attention_xclbin(shape);
    const Bytes stream = attention_stream(shape);
    ArrayModel model(must(extract_pdi(xclbin).and_then(parse_pdi)), kLikelyBuffering);
    const Hash fresh = model.fingerprint();
    for (int run = 0; run < 2; ++run) {
      Memory memory(shape);
      REQUIRE_FALSE(model.run(must(parse_txn(stream)), {}, &memory).stall);
      REQUIRE(
          (memory.buffers[kOutput] == attention_reference(shape, memory.buffers[kQuery], memory.buffers[kKeyValue])));
      REQUIRE(model.fingerprint() == fresh);
    }
  }
}

}  // namespace xdna::test
