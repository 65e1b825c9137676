#include "kernels/cuda/plan/design_context.hpp"

#include <cmath>

#include "kernels/cuda/device/arguments.hpp"

namespace halocline {

double DesignContext::instructions(const Stage& stage) const {
  return stage.cost / (program.precision == Precision::F64 ? setting.limits.f64_rate : 1);
}

bool DesignContext::fits_in_cache(const Pass& pass) const {
  constexpr double cache_bytes = 3e7;
  return volume(setting.subdomain) * static_cast<double>(bytes_of(program.precision) * pass.arrays()) <
         cache_bytes;
}

std::set<Tap> patch_reads(const std::vector<Tap>& taps, const TileShape& shape) {
  std::set<Tap> reads;
  for (const Box& cell : tiles({{}, {shape.cells, shape.rows, 1}}, {1, 1, 1})) {
    for (const Tap& tap : taps) reads.insert({tap.input, tap.offset + cell.lo});
  }
  return reads;
}

int resident_blocks(const GpuLimits& limits, int threads, int registers, Index shared_bytes) {
  // Each of four schedulers has a quarter of the registers, and the driver keeps some shared memory a block.
  constexpr Index schedulers = 4;
  constexpr Index reserved_bytes = 1024;
  constexpr Index most_resident = 32;
  const Index warps = register_file / schedulers / (round_up(registers, 8) * cuda::warp_size) * schedulers;
  return static_cast<int>(
      std::min({most_resident, std::min<Index>(limits.threads, warps * cuda::warp_size) / threads,
                (limits.shared_bytes + reserved_bytes) / (shared_bytes + reserved_bytes)}));
}

Index best_chunk(Offset count, Index resident, Index extra_turns, Chunking chunking) {
  if (chunking != Chunking::WholeWaves) {
    // Short chunks waste their extra turns, and long ones leave multiprocessors idle at the end. The sum of
    // the two losses is least at this length.
    const double turns_each = volume(count) / static_cast<double>(resident);
    const double even = std::sqrt(2 * turns_each * static_cast<double>(extra_turns));
    const double tapered = std::clamp(turns_each / (few_waves + 1), even, 1.5 * even);
    return std::min(count[2], 1 + static_cast<Index>(chunking == Chunking::Tapered ? tapered : even));
  }
  std::pair<Index, Index> best{std::numeric_limits<Index>::max(), 1};
  for (Index chunks = 1; chunks <= std::min(count[2], resident); ++chunks) {
    const Index planes = ceil_div(count[2], chunks);
    best =
        std::min(best, {ceil_div(chunks * count[0] * count[1], resident) * (planes + extra_turns), planes});
  }
  return best.second;
}

Cover cover_with_tiles(const GpuLimits& limits, Offset subdomain, Offset own, int together,
                       Index extra_turns) {
  const Offset count{ceil_div(subdomain[0], own[0]), ceil_div(subdomain[1], own[1]), subdomain[2]};
  const Index resident = Index{limits.multiprocessors} * together;
  const Index chunk = best_chunk(count, resident, extra_turns, Chunking::Tapered);
  const Index blocks = count[0] * count[1] * ceil_div(count[2], chunk);
  return {count, chunk, blocks < few_waves * resident ? round_up(blocks, limits.multiprocessors) : blocks};
}

}  // namespace halocline
