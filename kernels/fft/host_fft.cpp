// Overlap-save tiles on the host. A tile is crossed three times: a plane is gathered and transformed while it
// is in the cache, each line across the planes is transformed, multiplied and transformed back, and the
// planes return.
#include <numbers>

#include "kernels/fft/overlap_save.hpp"
#include "kernels/filters/host_rows.hpp"
#include "kernels/parallel.hpp"
#include "math/elementary.hpp"

namespace halocline {
namespace {

template <class Real>
class AxisTransform {
 public:
  explicit AxisTransform(Index length) {
    for (Index rest = length; const int radix : {4, 2, 3, 5}) {
      for (; rest % radix == 0; rest /= radix) radices_.push_back(radix);
      if (radix == 5 && rest > 1) throw std::logic_error("an FFT's length has a large factor");
    }
    for (Index k = 0; k < length; ++k) {
      // A small angle is rounded less.
      const double angle = -2 * std::numbers::pi * static_cast<double>(2 * k > length ? k - length : k) /
                           static_cast<double>(length);
      roots_.push_back({static_cast<Real>(math::cos(angle)), static_cast<Real>(math::sin(angle))});
    }
  }

  [[nodiscard]] fft::LinePlan<Real> plan() const {
    return {static_cast<int>(roots_.size()), radices_.data(), static_cast<int>(radices_.size()),
            roots_.data()};
  }

 private:
  std::vector<int> radices_;
  std::vector<fft::Pair<Real>> roots_;
};

template <class Real>
class HostFft final : public FftEngine {
  using Pair = fft::Pair<Real>;
  using Tile = fft::Tile<Real>;
  using LineWork = fft::LineWork;
  static constexpr Index bundle = fft::bundle_bytes / sizeof(Pair);

 public:
  HostFft(Offset size, int threads)
      : size_(size),
        last_(size[2] > 1 ? 2 : static_cast<int>(size[1] > 1)),
        threads_(threads),
        axes_{AxisTransform<Real>(size[0]), AxisTransform<Real>(size[1]), AxisTransform<Real>(size[2])},
        rooms_(threads) {}

  void transform(std::byte* cells) override {
    auto* values = reinterpret_cast<Pair*>(cells);
    for_each_sheet([&](const Sheet& sheet, Room& room) { transform_sheet(values, sheet, size_[1], room); });
    across_sheets(LineWork::Forward, values, nullptr);
  }

  void convolve(void* tile, std::byte* /*cells*/) override {
    const Tile& job = *static_cast<const Tile*>(tile);
    for_each_sheet([&](const Sheet& sheet, Room& room) {
      for (int y = sheet.first; y < sheet.end; ++y) gather_row(job, y, sheet.z, room);
      if (sheet.z < job.along_z.given) transform_sheet(job.cells, sheet, job.along_y.given, room);
    });
    across_sheets(LineWork::Filter, job.cells, job.spectrum);
    for_each_sheet([&](const Sheet& sheet, Room& room) {
      if (sheet.z >= job.along_z.wanted) return;
      along_columns(LineWork::Inverse, job.cells, sheet, room);
      along_rows(LineWork::Inverse, job.cells, sheet, job.along_y.wanted, room);
      for (int y = sheet.first; y < std::min(sheet.end, job.along_y.wanted); ++y)
        scatter_row(job, y, sheet.z, room);
    });
  }

 private:
  /// The rows that one thread takes: a plane or, of a tile that is just one plane, a band.
  struct Sheet {
    int z = 0;
    int first = 0;
    int end = 0;
  };

  struct alignas(filter::row_slack) WidestVector {
    std::array<std::byte, filter::row_slack> bytes;
  };

  /// A thread's scratch memory.
  struct Room {
    std::vector<WidestVector> lines;
    std::vector<Real> row;
  };

  void for_each_sheet(const std::function<void(const Sheet&, Room&)>& action) {
    constexpr Index band = 16;
    const Index rows = last_ == 2 ? size_[1] : band;
    parallel_for(last_ == 2 ? size_[2] : ceil_div(size_[1], rows), threads_, [&](Index item, int thread) {
      const Index first = last_ == 2 ? 0 : item * rows;
      action({static_cast<int>(last_ == 2 ? item : 0), static_cast<int>(first),
              static_cast<int>(std::min(first + rows, size_[1]))},
             rooms_[thread]);
    });
  }

  /// Any number of lines along an axis.
  void run(int axis, fft::Lines<Real> lines, Room& room) const {
    lines.plan = axes_[axis].plan();
    for (Index left = lines.count; left > 0; left -= bundle) {
      lines.count = std::min(left, bundle);
      const std::size_t needed = 2 * size_[axis] * ceil_div(lines.count * sizeof(Pair), filter::row_slack);
      room.lines.resize(std::max(room.lines.size(), needed));
      lines.room = room.lines.data();
      kernels_.transform(lines);
      lines.cells += lines.count * lines.across;
    }
  }

  /// Only the rows before `end` count.
  void along_rows(LineWork work, Pair* cells, const Sheet& sheet, Index end, Room& room) const {
    if (last_ == 0) return;
    run(0,
        {.work = work,
         .cells = cells + (sheet.z * size_[1] + sheet.first) * size_[0],
         .count = std::min<Index>(sheet.end, end) - sheet.first,
         .along = 1,
         .across = size_[0]},
        room);
  }

  void along_columns(LineWork work, Pair* cells, const Sheet& sheet, Room& room) const {
    if (last_ < 2) return;
    run(1,
        {.work = work,
         .cells = cells + sheet.z * size_[1] * size_[0],
         .count = size_[0],
         .along = size_[0],
         .across = 1},
        room);
  }

  /// Rows from `zeros` on are 0.
  void transform_sheet(Pair* cells, const Sheet& sheet, Index zeros, Room& room) const {
    along_rows(LineWork::Forward, cells, sheet, zeros, room);
    along_columns(LineWork::Forward, cells, sheet, room);
  }

  void across_sheets(LineWork work, Pair* cells, const Pair* spectrum) {
    const Index count = Box{{}, size_}.cells() / size_[last_];
    parallel_for(ceil_div(count, bundle), threads_, [&](Index item, int thread) {
      const Index first = item * bundle;
      run(last_,
          {.work = work,
           .cells = cells + first,
           .spectrum = spectrum == nullptr ? nullptr : spectrum + first,
           .count = std::min(bundle, count - first),
           .along = count,
           .across = 1},
          rooms_[thread]);
    });
  }

  /// As `Tile::gather` for each cell.
  static void gather_row(const Tile& job, int y, int z, Room& room) {
    Pair* cells = job.cells + job.cell(0, y, z);
    if (y >= job.along_y.given || z >= job.along_z.given) {
      std::fill_n(cells, job.size.x, Pair{});
      return;
    }
    const fft::Span& span = job.along_x;
    const Index row = job.along_y.source(y);
    const Index plane = job.along_z.source(z);
    room.row.resize(job.size.x + job.apart);
    Real* values = room.row.data();
    std::fill(values + span.given, values + room.row.size(), Real{});
    if (row == filter::beyond || plane == filter::beyond) {
      std::fill_n(values, span.given, job.outside);
    } else {
      read_row(span, job.input + (row * job.along_y.stride + plane * job.along_z.stride), job.outside,
               values);
    }
    const Real* second = values + job.apart;
    const int count = job.size.x;
    // It stays 0 unless a value is not finite.
    Real spoil = 0;
#pragma omp simd reduction(+ : spoil)
    for (int x = 0; x < count; ++x) {
      cells[x].real = values[x];
      cells[x].imaginary = second[x];
      spoil += values[x] * 0 + second[x] * 0;
    }
    if (spoil != 0) *job.is_spoilt = 1;
  }

  static void read_row(const fft::Span& span, const Real* row, Real outside, Real* values) {
    const auto one_by_one = [&](Index first, Index end) {
      for (auto place = static_cast<int>(first); place < end; ++place) {
        const Index column = span.source(place);
        values[place] = column == filter::beyond ? outside : row[column * span.stride];
      }
    };
    const Index end = span.stride == 1 ? std::clamp<Index>(span.length - span.first_given, 0, span.given) : 0;
    const Index first = std::clamp<Index>(-span.first_given, 0, end);
    one_by_one(0, first);
    if (first < end) std::copy_n(row + (span.first_given + first), end - first, values + first);
    one_by_one(end, span.given);
  }

  /// As `Tile::scatter` for each cell.
  void scatter_row(const Tile& job, int y, int z, Room& room) const {
    const fft::Span& span = job.along_x;
    const int apart = job.apart;
    if (span.stride != 1) {
      for (int x = 0; x < apart; ++x) job.scatter(x, y, z);
      return;
    }
    const Pair* cells = job.cells + job.cell(0, y, z);
    room.row.resize(2 * static_cast<std::size_t>(apart));
    Real* values = room.row.data();
#pragma omp simd
    for (int x = 0; x < apart; ++x) {
      values[x] = cells[x].real;
      values[apart + x] = cells[x].imaginary;
    }
    const Index at = (job.along_y.first_wanted + y) * job.along_y.stride +
                     (job.along_z.first_wanted + z) * job.along_z.stride + span.first_wanted;
    kernels_.end(job.ending, values, job.other == nullptr ? nullptr : job.other + at, span.wanted,
                 job.output + at);
  }

  Offset size_;
  /// The last axis that is longer than 1.
  int last_;
  int threads_;
  std::array<AxisTransform<Real>, max_axes> axes_;
  const filter::RowKernels<Real>& kernels_ = filter::widest_row_kernels().of(Real{});
  std::vector<Room> rooms_;
};

}  // namespace

std::unique_ptr<FftEngine> make_host_fft(Offset size, Precision precision, int threads) {
  return with_type(precision, [&]<class T>(T) -> std::unique_ptr<FftEngine> {
    return std::make_unique<HostFft<T>>(size, threads);
  });
}

}  // namespace halocline
