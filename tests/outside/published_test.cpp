// Results that others have published from real hardware, rebuilt from their descriptions. Each must get
// the outcome that was observed, or a hazard that names its cause; none that passed may be convicted.
#include "support/designs.h"
#include "support/harness.h"

namespace xdna::test {
namespace {

constexpr uint32_t kSlice = 8192;

/// A core tile with no program echoes 1 KiB at a time.
DesignBuilder core_tile_loopback() {
  constexpr TileId kTile{0, 2};
  DesignBuilder design = up_to_core_tile();
  design.set_lock(kTile, 0, 1);
  const auto block = [](uint32_t take, uint32_t give) {
    return Descriptor{.length = 256,
                      .acquires = 1,
                      .acquire_lock = take,
                      .acquire_value = lock_field(-1),
                      .release_lock = give,
                      .release_value = 1};
  };
  design.ring({kTile, Direction::S2mm, 0}, 0, {block(0, 1)});
  design.ring({kTile, Direction::Mm2s, 0}, 1, {block(1, 0)});
  return design;
}

/// One awaited transfer out, and `count` in, back to back.
TxnWriter back_to_back(uint32_t count, bool poll_for_room = false, bool output_first = true) {
  TxnWriter stream;
  if (output_first) queue_transfer(stream, transfer(kOut, 15, count * kSlice, true));
  for (uint32_t i = 0; i < count; ++i) {
    if (poll_for_room) stream.poll(status_register(kIn), 1U << 22, 0);
    queue_transfer(stream, transfer(kIn, i, kSlice));
  }
  if (!output_first) queue_transfer(stream, transfer(kOut, 15, count * kSlice, true));
  stream.wait_for_token(kOut);
  return stream;
}

bool is_clean(const Report& report) { return report.verdict == Verdict::NoHang && report.findings.empty(); }

}  // namespace

TEST_CASE("mlir-aie dma_queue_overflow and PR 3734: 14 pushes time out, and polling for room cures it") {
  CHECK(has_finding(check(core_tile_loopback(), back_to_back(14)), "queue-hazard"));
  CHECK(is_clean(check(core_tile_loopback(), back_to_back(14, true))));
}

TEST_CASE("mlir-air issue 1822: with two absorbed downstream, 6 tasks in flight pass and 7 hang") {
  const auto in_flight = [](uint32_t count) { return check(loopback(kSlice, 2), back_to_back(count, false, false)); };
  CHECK(in_flight(6).verdict == Verdict::NoHang);
  CHECK(has_finding(in_flight(7), "queue-hazard"));
  CHECK(has_finding(in_flight(9), "queue-overflow"));
}

TEST_CASE("mlir-air PR 1604: 7 descriptors back to back may hang, and folded to 2 they pass") {
  const Report seven = check(through_core(), back_to_back(7));
  CHECK(has_finding(seven, "queue-hazard"));
  CHECK(seven.verdict == Verdict::NoHang);  // the same bytes passed under another opcode
  CHECK(is_clean(check(through_core(), back_to_back(2))));
}

TEST_CASE("mlir-aie PR 3346: a dimension counted in both length and repeat count hangs the drain") {
  const auto drain = [](uint32_t runs) {
    TxnWriter stream;
    Transfer out = transfer(kOut, 0, 4 * kBlock, true);
    out.runs = runs;
    out.descriptor.iteration_wrap = runs;
    out.descriptor.iteration_step = kBlock / 4;
    queue_transfer(stream, out);
    queue_transfer(stream, transfer(kIn, 1, 4 * kBlock));
    stream.wait_for_token(kOut);
    return stream;
  };
  const Report report = check(loopback(), drain(4));
  CHECK(report.confidence == Confidence::Proven);
  CHECK(report.findings.at(0).site.bytes_sent == 4 * kBlock);
  CHECK(report.findings.at(0).site.bytes_expected == 16 * kBlock);
  CHECK(is_clean(check(loopback(), drain(1))));
  // Behind a core the count proves nothing, but the repeats leave the buffer.
  CHECK(has_finding(check(through_core(), drain(4), {{4 * kBlock, 4 * kBlock}, true}), "buffer-overrun"));
}

TEST_CASE("stream PR 115: only the first of two FIFOs is fed, or a memory tile starves its reader") {
  constexpr TileId kTile{0, 1};
  DesignBuilder join = with_shim();
  join.connect({0, 0}, join.attach(shim_input(0, 1)), {Side::North, 1});
  for (uint8_t fifo = 0; fifo < 2; ++fifo) {
    join.connect(kTile, {Side::South, fifo}, {Side::Dma, fifo});
    join.set_lock(kTile, 2 * fifo, 1);
    join.ring({kTile, Direction::S2mm, fifo}, 24 * fifo, {locked_block(fifo * kBlock, kBlock, 2 * fifo, 2 * fifo + 1)});
  }
  join.connect(kTile, {Side::Dma, 0}, {Side::South, 0});
  join.ring({kTile, Direction::Mm2s, 0}, 1, {locked_block(0, kBlock, 1, 0), locked_block(kBlock, kBlock, 3, 2)});
  const Report unfed = check(join, echo(kBlock, 2 * kBlock));
  CHECK(unfed.confidence == Confidence::Proven);
  CHECK_CONTAINS(unfed.findings.at(0).chain.back(), "shim tile (0,0) MM2S1 has no task left, having sent 0 B");

  const Report starved = check(loopback(kBlock, 0), echo(kBlock, kBlock));
  CHECK(starved.confidence == Confidence::Proven);
  CHECK_CONTAINS(starved.findings.at(0).chain.back(), "waits for lock 0");
}

TEST_CASE("mlir-aie issue 2186: two 32-iteration transfers against one of 64") {
  const auto iterated = [](uint32_t transfers, uint32_t second_descriptor) {
    TxnWriter stream;
    queue_transfer(stream, transfer(kOut, 15, 64 * kSlice, true));
    for (uint32_t i = 0; i < transfers; ++i) {
      Transfer in = transfer(kIn, i * second_descriptor, kSlice);
      in.runs = in.descriptor.iteration_wrap = 64 / transfers;
      in.descriptor.iteration_step = kSlice / 4;
      in.offset = uint64_t{i} * in.runs * kSlice;
      queue_transfer(stream, in);
    }
    stream.wait_for_token(kOut);
    return check(through_core(), stream);
  };
  CHECK(is_clean(iterated(1, 0)));
  // The report's cause is not established. Sharing a descriptor would be a hazard; with two, nothing shows.
  CHECK(has_finding(iterated(2, 0), "descriptor-reuse"));
  CHECK(iterated(2, 1).confidence == Confidence::Likely);
}

TEST_CASE("mlir-aie deadlock_model_head_of_line: 8 words waiting in the fabric pass, and 9 hang") {
  // A memory tile stands in for the core: the first packet's one-word buffer is freed only after the second packet.
  constexpr TileId kTile{0, 1};
  DesignBuilder design = with_shim();
  const auto set = [&](uint32_t offset, uint32_t value) { design.cdo().write(register_address(kTile, offset), value); };
  set(0xB0100 + 4 * 7, 0xC0000000);
  for (uint32_t id = 0; id < 2; ++id) {
    set(0xB0200 + 16 * 7 + 4 * id, id << 24 | 0x1F0100 | id << 4);
    set(0xB0000 + 4 * id, 0xC0000080 | 8U << id);
  }
  design.connect(kTile, {Side::Dma, 0}, {Side::South, 0});
  design.set_lock(kTile, 0, 1);
  design.set_lock(kTile, 2, 1);
  Descriptor second = locked_block(64, 16, 2, 0);
  second.release_value = lock_field(20);
  design.ring({kTile, Direction::S2mm, 0}, 0, {locked_block(0, 4, 0, 1)});
  design.ring({kTile, Direction::S2mm, 1}, 24, {second});
  Descriptor result = locked_block(0, 4, 1, 3);
  result.acquire_value = lock_field(-9);
  design.ring({kTile, Direction::Mm2s, 0}, 1, {result});

  const auto stream = [](uint32_t excess_words) {
    TxnWriter writer;
    queue_transfer(writer, transfer(kOut, 0, 4, true));
    for (const auto& [id, words] : {std::pair(0U, 1 + excess_words), std::pair(1U, 4U)}) {
      Transfer packet = transfer(kIn, 1 + id, 4 * words);
      packet.descriptor.has_packet = 1;
      packet.descriptor.packet_id = id;
      queue_transfer(writer, packet);
    }
    writer.wait_for_token(kOut);
    return writer;
  };
  const Bytes pdi = design.pdi();
  for (const uint32_t excess : {8U, 9U}) {
    const Bytes bytes = stream(excess).finish();
    CHECK(ArrayModel(must(parse_pdi(pdi)), kLikelyBuffering).run(must(parse_txn(bytes)), {}).stall.has_value() ==
          (excess == 9));
    const Report report = check(design, stream(excess));
    CHECK(report.verdict == Verdict::Undetermined);
    CHECK_CONTAINS(report.summary, "only if the fabric buffers enough");
  }
}

// On hardware 8 and 12 tasks pass, and 9 and 16 wedge. The model has no timing, and cannot tell them apart.
TEST_CASE("xdna-emu's descriptor sweep: no count is convicted, and each has a hazard that forbids a proof") {
  for (const uint32_t count : {8U, 9U, 12U, 16U}) {
    TxnWriter stream;
    for (uint32_t i = 0; i < count; ++i) queue_transfer(stream, transfer(kIn, (count + i) % 16, 256));
    for (uint32_t i = 0; i < count; ++i) queue_transfer(stream, transfer(kOut, i, 256, i + 1 == count));
    stream.wait_for_token(kOut);
    const Report report = check(loopback(256, count), stream);
    CAPTURE(count);
    CHECK(report.verdict == Verdict::NoHang);
    CHECK(report.confidence == Confidence::Likely);
    CHECK(has_finding(report, "queue-hazard"));
  }
}

TEST_CASE("1bit-MONSTER's GEMM built for 128 rows hangs on streams for 1 and 8") {
  constexpr uint32_t kRow = 2048;
  for (const uint32_t rows : {1U, 8U, 128U}) {
    const Report report = check(loopback(32 * kRow), echo(rows * kRow, rows * kRow));
    CHECK(report.verdict == (rows == 128 ? Verdict::NoHang : Verdict::DmaMismatch));
  }
}

}  // namespace xdna::test
