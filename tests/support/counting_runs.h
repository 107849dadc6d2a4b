#pragma once

#include "kernels/counting.h"

// Streams for the counting design as `BlockCounts{}` builds it: 12 blocks a layer, and 8 rounds of 4 in the lm_head.
namespace xdna::test {

inline Bytes counting_design(core::Isa isa = core::Isa::Aie2p) { return counting_pdi({}, isa); }

inline Bytes layer_of(uint32_t blocks, core::Isa isa = core::Isa::Aie2p) {
  return counting_stream({.layer = blocks}, CountingPhase::Layer, isa);
}

inline Bytes lm_head_of(uint32_t rounds, core::Isa isa = core::Isa::Aie2p) {
  return counting_stream({.rounds = rounds}, CountingPhase::LmHead, isa);
}

}  // namespace xdna::test
