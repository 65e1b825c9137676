#include "solver/filter_stream.hpp"

#include <cmath>
#include <future>

namespace halocline {
namespace {

/// Reads `box`, whose indices may be any number of periods outside the grid.
void read_wrapped(const ArrayFile& file, const std::string& dataset, Offset size, const Box& box,
                  const ArrayView& into) {
  Box periods;
  for (int axis = 0; axis < max_axes; ++axis)
    periods =
        with_range(periods, axis, floor_div(box.lo[axis], size[axis]), ceil_div(box.hi[axis], size[axis]));
  for_each_cell(periods, [&](Offset period) {
    const Offset back{-period[0] * size[0], -period[1] * size[1], -period[2] * size[2]};
    file.read(dataset, intersection(shifted(box, back), {{}, size}), into.moved(back));
  });
}

/// Fills the cells of `box` that lie beyond the faces, from those inside.
template <class T>
void extend(const FilterJob& job, const Box& box, const ArrayView& cells) {
  const Grid grid = job.grid();
  const auto image = [&](int axis, Index index) {
    while (const auto side = side_beyond(grid.domain, axis, index))
      index = fold_of(grid, *side, job.mode, false).image(index);
    return index;
  };
  const auto at = [&](Offset cell) -> T& { return *reinterpret_cast<T*>(cells.at(cell)); };
  for (const Box& part : difference(box, intersection(box, grid.domain.box()))) {
    for_each_cell(part, [&](Offset cell) {
      at(cell) = job.mode == RuleKind::Constant
                     ? static_cast<T>(job.cval)
                     : at({image(0, cell[0]), image(1, cell[1]), image(2, cell[2])});
    });
  }
}

template <class T>
bool is_finite(const Box& box, const ArrayView& cells) {
  bool finite = true;
  for_each_row(box, [&](Offset first) {
    finite =
        finite && std::ranges::all_of(std::span(reinterpret_cast<const T*>(cells.at(first)), box.size()[0]),
                                      [](T value) { return std::isfinite(value); });
  });
  return finite;
}

}  // namespace

FilterStream::FilterStream(const FilterJob& job, const ChunkPlan& plan, ChunkFilter& filter, Device& device)
    : job_(job), plan_(plan), filter_(filter), device_(device) {
  for (int axis = 0; axis < max_axes; ++axis)
    counts_[axis] = ceil_div(plan.block.size()[axis], plan.chunk[axis]);
  for (Index k = 0; k < std::min<Index>(2, Box{{}, counts_}.cells()); ++k) {
    for (Buffer* buffer : {&inputs_[k], &outputs_[k]}) {
      buffer->on_device = device.allocate(plan.array_bytes);
      if (!device.is_host()) buffer->staging = device.allocate_staging(plan.array_bytes);
    }
  }
}

Box FilterStream::chunk(Index number) const {
  const Offset& size = plan_.chunk;
  const Offset first =
      plan_.block.lo + Offset{number % counts_[0] * size[0], number / counts_[0] % counts_[1] * size[1],
                              number / counts_[0] / counts_[1] * size[2]};
  return intersection({first, first + size}, plan_.block);
}

Layout FilterStream::layout(Index number) const {
  const Layout layout = aligned_layout(filter_.input_box(chunk(number)), bytes_of(job_.precision));
  if (layout.bytes() > plan_.array_bytes) throw std::logic_error("a chunk is larger than was planned");
  return layout;
}

bool FilterStream::read(const ArrayFile& file, const std::string& dataset, Index number) const {
  const Box box = filter_.input_box(chunk(number));
  const ArrayView cells{inputs_[number % 2].on_host(), layout(number)};
  const Box stored = job_.grid().domain.with_halo(box, {});
  read_wrapped(file, dataset, job_.size, stored, cells);
  if (job_.method != Method::Fft) return true;
  return with_type(job_.precision, [&]<class T>(T) {
    if (stored != box) extend<T>(job_, box, cells);
    return is_finite<T>(stored, cells);
  });
}

void FilterStream::compute(Index number) {
  filter_.run(chunk(number), {inputs_[number % 2].on_device.get(), layout(number)},
              outputs_[number % 2].on_device.get());
}

/// Sends one chunk and starts on it, and meanwhile fetches the one before. Copies are on the halo lane.
void FilterStream::exchange_with_gpu(Index number) {
  const bool sends = number < Box{{}, counts_}.cells();
  const Buffer& input = inputs_[number % 2];
  if (sends) device_.copy(input.on_device.get(), input.on_host(), layout(number).bytes(), Lane::Halo);
  device_.await_other(Lane::Main);
  device_.await_other(Lane::Halo);
  if (sends) compute(number);
  if (number > 0) {
    const Buffer& output = outputs_[(number - 1) % 2];
    const Layout all = layout(number - 1);
    const Box box = chunk(number - 1);
    const Index first = all.position(box.lo) * all.cell_bytes;
    const Index end = (all.position(box.hi - Offset{1, 1, 1}) + 1) * all.cell_bytes;
    device_.copy(output.on_host() + first, output.on_device.get() + first, end - first, Lane::Halo);
  }
  device_.finish(Lane::Halo);
}

bool FilterStream::run(const ArrayFile& file, const std::string& dataset, const VolumeWriter& writer,
                       const std::function<void(double)>& progressed) {
  const Index chunks = Box{{}, counts_}.cells();
  if (chunks == 0) return true;
  const auto start_reading = [&](Index number) {
    return std::async(std::launch::async, [&, number] { return read(file, dataset, number); });
  };
  std::future<bool> reading = start_reading(0);
  std::future<void> writing;
  for (Index number = 0; number <= chunks; ++number) {
    if (number < chunks && !reading.get()) {
      device_.finish(Lane::Main);
      return false;
    }
    if (number + 1 < chunks) reading = start_reading(number + 1);
    if (!device_.is_host()) exchange_with_gpu(number);
    if (writing.valid()) writing.get();
    if (number > 0) {
      writing = std::async(std::launch::async, [&, last = number - 1] {
        writer.write({outputs_[last % 2].on_host(), layout(last)}, chunk(last));
      });
    }
    if (device_.is_host() && number < chunks) compute(number);
    progressed(static_cast<double>(number) / static_cast<double>(chunks));
  }
  writing.get();
  return true;
}

}  // namespace halocline
