#include <fmt/format.h>

#include <map>

#include "kernels/cell_code.hpp"
#include "kernels/fft/overlap_save.hpp"
#include "kernels/filters/kernels.hpp"
#include "kernels/filters/window_job.hpp"
#include "kernels/filters/window_plan.hpp"
#include "kernels/kernel_file.hpp"

namespace halocline::filter {
namespace {

constexpr int cell_threads = 256;

/// The planes of a block. Each chunk redoes the window's depth, and the last wave of blocks may be thin.
Index fastest_chunk(Index planes, Index columns, const WindowPlan& plan, Index resident) {
  constexpr Index start = 3;
  const Index overlap = plan.window.size()[2] - 1;
  const auto cost = [&](Index chunk) {
    // Blocks end at different times, which costs a share of one more wave.
    return (static_cast<double>(ceil_div(columns * ceil_div(planes, chunk), resident)) + 0.25) *
           static_cast<double>(chunk + overlap + start);
  };
  Index best = 1;
  for (Index chunks = ceil_div(planes, plan.longest_chunk); chunks < planes; chunks += 1 + chunks / 32) {
    if (cost(ceil_div(planes, chunks)) < cost(best)) best = ceil_div(planes, chunks);
  }
  return best;
}

class GpuKernels final : public Kernels {
 public:
  GpuKernels(Gpu& gpu, Builder build, const TileRequest& tile)
      : Kernels(gpu), gpu_(gpu), limits_(gpu.limits()), build_(std::move(build)), tile_(tile) {}

  /// Lines that leave the last axis alone stay apart, since that axis may be too short for a tile.
  [[nodiscard]] bool fuses(Fused lines, Precision precision) const override {
    // Longer lines leave too few registers for a thread's cells.
    constexpr Index longest = 33;
    const Merged merged = of_any_shape(lines);
    const auto plan = plan_for(merged, precision);
    return plan && std::ranges::max(plan->window.size()) <= longest && merged.owners.back() != Merged::none;
  }

  void prepare(Fused operations, Precision precision) override {
    by_cell(precision);
    if (const auto plan = plan_for(of_any_shape(operations), precision)) window(*plan);
  }

  void run(Fused operations, Precision precision, const Shape& shape, const Operands& operands) override {
    constexpr Index shortest_row = 24;
    const Merged merged(operations, shape);
    const auto plan = plan_for(merged, precision);
    with_type(precision, [&]<class Real>(Real) {
      if (plan && (operations.size() > 1 || merged.shape.back() >= shortest_row)) {
        run_window<Real>(*plan, merged, operands);
      } else {
        run_anywhere<Real>(operations[0], precision, shape, operands);
      }
    });
  }

  void convert(const Shape& shape, const StridedArray& strided, Precision precision, std::byte* packed,
               bool packs) override {
    with_type(precision, [&]<class Real>(Real) {
      Conversion<Real> job = conversion_for<Real>(shape, strided, packed, packs);
      launch_by_cell(by_cell(precision)[1], job.cells, &job);
    });
  }

  std::shared_ptr<FftEngine> fft(Offset size, Precision precision) override {
    if (!fft_ || fft_kind_ != std::pair{size, precision}) {
      fft_.reset();
      fft_ = make_cuda_fft(size, precision, gpu_, build_(cuda_fft_code(precision)));
      fft_kind_ = {size, precision};
    }
    return fft_;
  }

 private:
  static Merged of_any_shape(Fused operations) { return {operations, Shape(operations[0].modes.size(), 1)}; }

  [[nodiscard]] std::optional<WindowPlan> plan_for(const Merged& merged, Precision precision) const {
    return tile_.general_only ? std::nullopt : plan_window(merged, precision, limits_, tile_.shape);
  }

  const std::vector<GpuFunction>& by_cell(Precision precision) {
    std::vector<GpuFunction>& functions = by_cell_[precision];
    if (functions.empty()) {
      functions = gpu_.load(build_(by_cell_code(precision)),
                            {{"anywhere", cell_threads}, {"convert_cells", cell_threads}}, {});
    }
    return functions;
  }

  const GpuFunction& window(const WindowPlan& plan) {
    for (const auto& [known, function] : windows_) {
      if (known.has_kernel_of(plan)) return function;
    }
    const auto functions =
        gpu_.load(build_(kernel_file({"kernels/cuda/device/window.cuh"}, window_code(plan))),
                  {{"window", plan.threads(), plan.shared_bytes()}}, {});
    return windows_.emplace_back(plan, functions[0]).second;
  }

  void launch_by_cell(const GpuFunction& function, Index cells, void* job) const {
    const Index most_blocks = Index{256} * limits_.multiprocessors;
    function.launch({std::min(ceil_div(cells, cell_threads), most_blocks), cell_threads}, {&job, 1},
                    Stream::Compute);
  }

  template <class Real>
  void run_anywhere(const Operation& operation, Precision precision, const Shape& shape,
                    const Operands& operands) {
    auto [job, taps] = job_for<Real>(operation, shape, operands);
    if (const Index bytes = std::ssize(std::as_bytes(std::span(taps))); operation.kind != Kind::Copy) {
      if (bytes > table_bytes_) {
        table_ = gpu_.allocate(2 * bytes);
        table_bytes_ = 2 * bytes;
      }
      gpu_.copy(table_.get(), taps.data(), bytes, Stream::Compute);
      gpu_.finish(Stream::Compute);
      job.taps = reinterpret_cast<const Tap<Real>*>(table_.get());
    }
    launch_by_cell(by_cell(precision)[0], job.cells, &job);
  }

  template <class Real>
  void run_window(const WindowPlan& plan, const Merged& merged, const Operands& operands) {
    const auto axis_of = [&](int slot) {
      const int axis = plan.axes[slot];
      const Index length = axis == Merged::none ? 1 : merged.shape[axis];
      const int owner = axis == Merged::none ? Merged::none : merged.owners[axis];
      const Operation& operation = merged.operations[std::max(owner, 0)];
      return TiledAxis<Real>{length, static_cast<unsigned>(ceil_div(length, plan.tile()[slot])),
                             static_cast<int>(plan.window.lo[slot]),
                             owner == Merged::none ? Mode::Nearest : operation.modes[axis],
                             static_cast<Real>(operation.outside)};
    };
    WindowJob<Real> job{.input = reinterpret_cast<const Real*>(operands.input),
                        .other = reinterpret_cast<const Real*>(operands.other),
                        .output = reinterpret_cast<Real*>(operands.output),
                        .x = axis_of(0),
                        .y = axis_of(1),
                        .z = axis_of(2),
                        .number = static_cast<Real>(merged.operations.back().ending.number)};
    job.is_aligned = (std::bit_cast<Bits>(job.input) | std::bit_cast<Bits>(job.other) |
                      std::bit_cast<Bits>(job.output) | job.x.length * sizeof(Real)) %
                         16 ==
                     0;
    // The kernel counts a plane's wide words in 32 bits.
    job.is_aligned = job.is_aligned && job.y.length * job.x.length < Index{1} << 32U;
    const GpuFunction& function = window(plan);
    const Index volumes = cells_in(merged.shape) / (job.x.length * job.y.length * job.z.length);
    const Index columns = volumes * job.x.tiles * job.y.tiles;
    job.chunk = tile_.chunk > 0 ? tile_.chunk
                                : static_cast<int>(fastest_chunk(job.z.length, columns, plan,
                                                                 Index{limits_.multiprocessors} *
                                                                     std::max(function.resident_blocks, 1)));
    job.z.tiles = static_cast<unsigned>(ceil_div(job.z.length, job.chunk));
    std::vector<Real> weights(plan.weights.begin(), plan.weights.end());
    // The kernel's argument is never empty, and is padded to 16 bytes.
    weights.resize(weights.size() + 16 / sizeof(Real));
    std::array<void*, 2> arguments{&job, weights.data()};
    function.launch({columns * job.z.tiles, plan.threads()}, arguments, Stream::Compute);
  }

  Gpu& gpu_;
  GpuLimits limits_;
  Builder build_;
  TileRequest tile_;
  std::map<Precision, std::vector<GpuFunction>> by_cell_;
  std::vector<std::pair<WindowPlan, GpuFunction>> windows_;
  /// The taps of the last job with a thread for each cell.
  Memory table_ = no_memory();
  Index table_bytes_ = 0;
  /// The last one is kept, since planning takes milliseconds.
  std::shared_ptr<FftEngine> fft_;
  std::pair<Offset, Precision> fft_kind_;
};

}  // namespace

std::string by_cell_code(Precision precision) {
  std::string body;
  for (const auto& [name, job] : {std::pair{"anywhere", "Job"}, {"convert_cells", "Conversion"}}) {
    body += fmt::format(R"(extern "C" __global__ void {0}(const __grid_constant__ filter::{1}<{2}> job) {{
  for (Index cell = blockIdx.x * {3}LL + threadIdx.x; cell < job.cells; cell += gridDim.x * {3}LL) job.compute(cell);
}}
)",
                        name, job, type_name(precision), cell_threads);
  }
  return kernel_file({"kernels/filters/conversion.hpp"}, body);
}

std::unique_ptr<Kernels> make_gpu_kernels(Gpu& gpu, Builder build, const TileRequest& tile) {
  return std::make_unique<GpuKernels>(gpu, std::move(build), tile);
}

}  // namespace halocline::filter
