#include "runtime/sample_buffers.hpp"

#include "schedule/lists.hpp"

namespace halocline {
namespace {

constexpr Index sample_bytes = sizeof(double);

}  // namespace

SampleBuffers::SampleBuffers(const Program& program, const Partition& partition, Machine& machine)
    : program_(program), partition_(partition), machine_(machine) {
  const Communicator& communicator = machine.communicator;
  Device& device = *machine.device;
  communicator.agree([&] {
    for (const CellList& list : program.cell_lists) {
      Part& part = parts_[parts_.add({})];
      part.places.resize(communicator.is_root() ? communicator.size() : 0);
      CellList own;
      for (Index place = 0; place < std::ssize(list.cells); ++place) {
        const int owner = partition.owner(list.cells[place]);
        if (communicator.is_root()) part.places[owner].push_back(place);
        if (owner != communicator.rank()) continue;
        own.cells.push_back(list.cells[place]);
        if (!list.weights.empty()) own.weights.push_back(list.weights[place]);
      }
      part.count = std::ssize(own.cells);
      part.capacity = sample_rows(program, list);
      part.cells = upload(device, std::as_bytes(std::span(own.cells)));
      part.weights = upload(device, std::as_bytes(std::span(own.weights)));
      part.samples = std::make_unique<MirroredMemory>(device, part.capacity * part.count * sample_bytes);
      // A probe's room on the host is allocated now, where a failure reaches all ranks.
      if (list.weights.empty()) part.samples->on_host();
    }
  });
  for (const Probe& probe : program.probes) parts_[probe.list].every = probe.every;
}

ListedCells SampleBuffers::on_device(ListId list) const {
  const Part& part = parts_[list];
  return {reinterpret_cast<const Offset*>(part.cells.get()),
          reinterpret_cast<const double*>(part.weights.get()),
          {reinterpret_cast<double*>(part.samples->on_device()), part.count, part.capacity, part.every}};
}

MappedList SampleBuffers::mapped(ListId list) {
  Part& part = parts_[list];
  if (!part.map) {
    CellList cells = program_.cell_lists[list];
    // A probe, which has no weights, keeps only this rank's cells.
    std::erase_if(cells.cells, [&](Offset cell) {
      return cells.weights.empty() && partition_.owner(cell) != machine_.communicator.rank();
    });
    const CellMap map = map_of(cells.cells);
    part.mapped_box = map.box;
    part.map = upload(*machine_.device, std::as_bytes(std::span(map.entries)));
    part.mapped_weights = upload(*machine_.device, std::as_bytes(std::span(cells.weights)));
  }
  return {.box = part.mapped_box,
          .map = reinterpret_cast<const int*>(part.map.get()),
          .weights = reinterpret_cast<const double*>(part.mapped_weights.get()),
          .samples = on_device(list).samples};
}

void SampleBuffers::send_rows(ListId list) {
  Part& part = parts_[list];
  if (part.sent < part.end) machine_.device->await_other(Stream::Halo);
  // There are two stretches if they go round the end.
  while (part.sent < part.end) {
    const Index row = part.sent % part.capacity;
    const Index rows = std::min(part.end - part.sent, part.capacity - row);
    const Index row_bytes = part.count * sample_bytes;
    if (row_bytes > 0) part.samples->fetch(row * row_bytes, (row + rows) * row_bytes, Stream::Halo);
    part.sent += rows;
  }
}

std::vector<Index> SampleBuffers::take_rows(ListId list,
                                            const std::function<void(std::span<const double>)>& visit) {
  Part& part = parts_[list];
  if (part.first == part.sent) return {};
  machine_.device->finish(Stream::Halo);
  const bool is_alone = machine_.communicator.size() == 1;
  std::vector<Index> steps;
  std::vector<double> own;
  for (; part.first < part.sent; ++part.first) {
    const std::span<const double> row(
        reinterpret_cast<const double*>(part.samples->on_host()) + part.first % part.capacity * part.count,
        part.count);
    steps.push_back(part.first * part.every);
    if (is_alone) {
      visit(row);
    } else {
      own.insert(own.end(), row.begin(), row.end());
    }
  }
  if (is_alone) return steps;
  const std::vector<double> by_rank = machine_.communicator.gather_on_root(own);
  std::vector<double> row(by_rank.size() / steps.size());
  for (std::size_t number = 0; number < steps.size() && !row.empty(); ++number) {
    std::size_t rank_begin = 0;
    for (const std::vector<Index>& places : part.places) {
      for (std::size_t k = 0; k < places.size(); ++k)
        row[places[k]] = by_rank[rank_begin + number * places.size() + k];
      rank_begin += steps.size() * places.size();
    }
    visit(row);
  }
  return steps;
}

}  // namespace halocline
