#include "convolve/filter_stream.hpp"

#include <future>
#include "decomposition/partition.hpp"

namespace halocline {
namespace {

/// Calls `action(part, shift)` for the parts of the grid that make up `box`, whose indices may be any number
/// of periods outside it.
template <class Action>
void for_each_period(Offset size, const Box& box, const Action& action) {
  Box periods;
  for (int axis = 0; axis < max_axes; ++axis)
    periods =
        with_range(periods, axis, floor_div(box.lo[axis], size[axis]), ceil_div(box.hi[axis], size[axis]));
  for_each_cell(periods, [&](Offset period) {
    const Offset back = Offset{} - products(period, size);
    action(intersection(shifted(box, back), {{}, size}), back);
  });
}

}  // namespace

FilterStream::FilterStream(RecipeRunner& runner, ChunkPlan plan, Device& device)
    : runner_(runner), plan_(std::move(plan)), device_(device) {
  for (int axis = 0; axis < max_axes; ++axis)
    counts_[axis] = ceil_div(plan_.subdomain.size()[axis], plan_.chunk[axis]);
  const Index inputs = runner.recipe().has_second_input() ? 2 : 1;
  for (Index k = 0; k < std::min<Index>(2, chunks()); ++k) {
    // The threads that read and write must find their memory there.
    inputs_.emplace_back(device, inputs * group_bytes()).on_host();
    outputs_.emplace_back(device, group_bytes()).on_host();
  }
  if (chunks() > 0) spares_ = device.allocate(runner.spare_arrays() * plan_.array_bytes);
}

Index FilterStream::chunks() const {
  return Box{{}, counts_}.cells() * (plan_.own_groups[1] - plan_.own_groups[0]);
}

Slab FilterStream::group(Index number) const {
  return plan_.groups[plan_.own_groups[0] + number / Box{{}, counts_}.cells()];
}

Index FilterStream::last_member(Index number) const {
  return (cells_in(group(number).count) - 1) * plan_.array_bytes;
}

Box FilterStream::chunk(Index number) const {
  const Offset place = place_in(counts_, number % Box{{}, counts_}.cells());
  const Offset first = plan_.subdomain.lo + products(place, plan_.chunk);
  return intersection({first, first + plan_.chunk}, plan_.subdomain);
}

Layout FilterStream::layout(Index number) const {
  const Cutting& cutting = runner_.cutting();
  const Layout layout{as_box(cutting.stored_for(as_slab(chunk(number), cutting.whole.size()))),
                      bytes_of(runner_.recipe().precision)};
  if (layout.bytes() > plan_.array_bytes) throw std::logic_error("a chunk is larger than was planned");
  return layout;
}

void FilterStream::read(const std::vector<SlabTransfer>& readers, Index number) {
  const std::vector<int>& places = plan_.groups.places();
  ArrayView cells{inputs_[number % 2].on_host(), layout(number)};
  for (const SlabTransfer& reader : readers) {
    for_each_period(size_of(runner_.cutting().whole), cells.layout.stored,
                    [&](const Box& part, Offset shift) {
                      const Slab slab = slab_at(group(number), places, part);
                      reader(slab, view_at(slab, places, part, cells.moved(shift), plan_.array_bytes));
                    });
    cells.data += group_bytes();
  }
}

void FilterStream::write(const SlabTransfer& writer, Index number) {
  const std::vector<int>& places = plan_.groups.places();
  const Slab slab = slab_at(group(number), places, chunk(number));
  writer(slab, view_at(slab, places, chunk(number), {outputs_[number % 2].on_host(), layout(number)},
                       plan_.array_bytes));
}

bool FilterStream::compute(Index number) {
  const Slab wanted = as_slab(chunk(number), runner_.cutting().whole.size());
  for (Index at = last_member(number); at >= 0; at -= plan_.array_bytes) {
    const std::byte* input = inputs_[number % 2].on_device() + at;
    const PieceArrays arrays{{input, runner_.recipe().has_second_input() ? input + group_bytes() : nullptr},
                             outputs_[number % 2].on_device() + at,
                             spares_.get(),
                             plan_.array_bytes};
    if (!runner_.run(wanted, arrays)) return false;
  }
  return true;
}

void FilterStream::send(Index number) {
  const Index before_last = runner_.recipe().has_second_input() ? group_bytes() : 0;
  inputs_[number % 2].send(before_last + last_member(number) + layout(number).bytes(), Stream::Halo);
}

void FilterStream::fetch(Index number) {
  const Layout all = layout(number);
  const Box box = chunk(number);
  outputs_[number % 2].fetch(
      all.position(box.lo) * all.cell_bytes,
      last_member(number) + (all.position(box.hi - Offset{1, 1, 1}) + 1) * all.cell_bytes, Stream::Halo);
}

bool FilterStream::run(const std::vector<SlabTransfer>& readers, const SlabTransfer& writer,
                       const std::function<void(double)>& progressed) {
  const Index chunks = this->chunks();
  if (chunks == 0) return true;
  const auto start_reading = [&](Index number) {
    return std::async(std::launch::async, [&, number] { read(readers, number); });
  };
  std::future<void> reading = start_reading(0);
  std::future<void> writing;
  // Queued work should begin before this thread waits for the chunk before it. Work that this thread does
  // itself should begin after that chunk has gone to the writer.
  const bool queues = device_.traits().is_asynchronous;
  for (Index number = 0; number <= chunks; ++number) {
    if (number < chunks) reading.get();
    if (number + 1 < chunks) reading = start_reading(number + 1);
    if (number < chunks) send(number);
    device_.await_other(Stream::Compute);
    device_.await_other(Stream::Halo);
    if (queues && number < chunks && !compute(number)) return false;
    if (number > 0) fetch(number - 1);
    device_.finish(Stream::Halo);
    if (writing.valid()) writing.get();
    if (number > 0) writing = std::async(std::launch::async, [&, last = number - 1] { write(writer, last); });
    if (!queues && number < chunks && !compute(number)) return false;
    progressed(static_cast<double>(number) / static_cast<double>(chunks));
  }
  writing.get();
  return true;
}

}  // namespace halocline
