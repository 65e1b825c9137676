#include "kernels/fft/overlap_save.hpp"
#include "kernels/filters/host_rows.hpp"
#include "kernels/filters/host_tiles.hpp"
#include "kernels/filters/kernels.hpp"
#include "kernels/parallel.hpp"

namespace halocline::filter {
namespace {

class HostKernels final : public Kernels {
 public:
  HostKernels(Device& device, int threads, bool is_reference)
      : Kernels(device), threads_(threads), is_reference_(is_reference) {}

  /// A tile redoes the halo of each line but the last, along which it can stream unless that has the rows.
  [[nodiscard]] bool fuses(Fused lines, Precision /*precision*/) const override {
    constexpr Index longest = 41;
    const auto is_short = [](const Operation& line) { return std::ssize(*line.window.weights) <= longest; };
    const bool streams = lines.back().window.size.back() == 1;
    return !is_reference_ && std::ranges::all_of(lines, is_short) && lines.size() <= (streams ? 3U : 2U);
  }

  void run(Fused operations, Precision precision, const Shape& shape, const Operands& operands) override {
    const Operation& first = operations[0];
    if (!is_reference_ && !first.window.axes().empty()) {
      run_in_tiles(operations, precision, shape, operands, threads_);
      return;
    }
    with_type(precision, [&]<class Real>(Real) {
      auto made = job_for<Real>(first, shape, operands);
      Job<Real>& job = made.first;
      job.taps = made.second.data();
      in_runs(job.cells, [&](Index cell, Index count) {
        if (first.kind == Kind::Copy && !is_reference_) {
          return widest_row_kernels().of(Real{}).end(job.ending, job.input + cell,
                                                     job.other == nullptr ? job.other : job.other + cell,
                                                     count, job.output + cell);
        }
        for (Index k = 0; k < count; ++k) job.compute(cell + k);
      });
    });
  }

  void convert(const Shape& shape, const StridedArray& strided, Precision precision, std::byte* packed,
               bool packs) override {
    with_type(precision, [&]<class Real>(Real) {
      const Conversion<Real> job = conversion_for<Real>(shape, strided, packed, packs);
      const Index row = job.lengths[job.axis_count - 1];
      const std::span strides(job.strides, job.axis_count);
      const auto nearest =
          std::ranges::min_element(strides, {}, [](Index stride) { return std::abs(stride); });
      if (nearest + 1 != strides.end() && *nearest != 0) return transpose(job, nearest - strides.begin());
      in_runs(job.cells, [&](Index cell, Index count) {
        for (const Index end = cell + count; cell < end; cell += count) {
          count = std::min(end - cell, row - cell % row);
          job.compute(cell, count);
        }
      });
    });
  }

  std::shared_ptr<FftEngine> fft(Offset size, Precision precision) override {
    return make_host_fft(size, precision, threads_);
  }

 private:
  /// For an array whose neighbours in memory lie along another axis than the last, as in Fortran's order.
  /// Rows that share cache lines are taken together, a few cells at a time.
  template <class Real>
  void transpose(const Conversion<Real>& job, Index near) const {
    constexpr Index block = 32;
    const Shape lengths(job.lengths, job.lengths + job.axis_count);
    const Shape pitches = pitches_of(lengths);
    Shape counts = lengths;
    counts[near] = ceil_div(lengths[near], block);
    counts.back() = 1;
    parallel_for(cells_in(counts), threads_, [&](Index number, int /*thread*/) {
      Shape index = index_at(number, counts);
      index[near] *= block;
      const Index corner = dot(index, pitches);
      for (Index x = 0; x < lengths.back(); x += block) {
        for (Index row = 0; row < std::min(block, lengths[near] - index[near]); ++row)
          job.compute(corner + row * pitches[near] + x, std::min(block, lengths.back() - x));
      }
    });
  }

  void in_runs(Index cells, const std::function<void(Index first, Index count)>& action) const {
    constexpr Index run = 1 << 16;
    parallel_for(ceil_div(cells, run), threads_, [&](Index number, int /*thread*/) {
      action(number * run, std::min(run, cells - number * run));
    });
  }

  int threads_;
  bool is_reference_;
};

}  // namespace

std::unique_ptr<Kernels> make_host_kernels(Device& device, int threads, bool is_reference) {
  return std::make_unique<HostKernels>(device, threads, is_reference);
}

}  // namespace halocline::filter
