#include "runtime/multigrid/hierarchy.hpp"

#include <utility>

#include "kernels/multigrid/host_jobs.hpp"

namespace halocline {
namespace {

using multigrid::Work;

multigrid::Addressing addressing(const Layout& layout, Offset zero) {
  return {layout.position(zero), {1, layout.row_pitch(), layout.plane_pitch()}};
}

void set_box(multigrid::Job& job, const Box& box) {
  for (int axis = 0; axis < max_axes; ++axis) {
    job.lo[axis] = static_cast<int>(box.lo[axis]);
    job.hi[axis] = static_cast<int>(box.hi[axis]);
  }
}

}  // namespace

Hierarchy::Level Hierarchy::make_level(std::span<const LevelGrid> from_this_on) {
  const int rank = machine_.communicator.rank();
  const LevelGrid& grid = from_this_on[0];
  Level level{grid, plan_level_transfers(partition_, rank, dims_, from_this_on),
              aligned_layout(stored_box(grid, partition_.place(rank), dims_), sizeof(float))};
  level.memory = machine_.device->allocate(level.layout.bytes() * level_arrays(solve_, dims_));
  machine_.device->clear(level.memory.get(), level.layout.bytes() * level_arrays(solve_, dims_),
                         Stream::Compute);
  auto take = [&, next = reinterpret_cast<float*>(level.memory.get())]() mutable {
    return std::exchange(next, next + level.layout.stored.cells());
  };
  level.cells = {.cells = addressing(level.layout, {}), .masses = take(), .right_side = take()};
  level.corrections = {take(), take()};
  for (int axis = 0; axis < max_axes; ++axis) {
    level.cells.size[axis] = static_cast<int>(grid.domain.size[axis]);
    level.cells.periodic[axis] = grid.domain.periodic[axis];
    level.cells.wraps[axis] = grid.wraps(axis);
    level.cells.halves[axis] = grid.halves[axis];
    // Walls, and a last cell that is narrower, reach this far in on any level.
    constexpr Index outer_layers = 3;
    level.cells.alike_from[axis] =
        static_cast<int>(std::max(outer_layers, box_of(grid.owned, partition_.place(rank)).lo[axis]));
    level.cells.alike_to[axis] =
        static_cast<int>(solve_.is_uniform[axis] ? grid.domain.size[axis] - outer_layers : 0);
    if (axis >= dims_) continue;
    level.cells.links[axis] = take();
    level.cells.back_links[axis] = is_symmetric() ? level.cells.links[axis] : take();
  }
  return level;
}

bool Hierarchy::shape(const std::array<double, max_axes>& strengths) {
  const bool had_aggregates = has_aggregates();
  if (had_aggregates) drop_aggregates();
  const std::vector<LevelGrid> grids = plan_levels(partition_, solve_.unknowns, strengths);
  if (std::ranges::equal(grids, levels_, {}, &LevelGrid::halves,
                         [](const Level& level) { return level.grid.halves; }))
    return had_aggregates;
  machine_.device->finish(Stream::Compute);
  levels_.clear();
  machine_.communicator.agree([&] {
    for (std::size_t k = 0; k < grids.size(); ++k) levels_.push_back(make_level(std::span(grids).subspan(k)));
    for (std::size_t k = 0; k < grids.size(); ++k) {
      // The coefficients are the most arrays that move at once.
      const LevelTransfers& moved = levels_[k].transfers;
      for (const HaloPlan* plan : {&moved.coefficients, &moved.gathered_coefficients})
        std::ignore = exchange_.make_room(level_requests(levels_[k].layout, *plan, coefficients(levels_[k])));
      if (k > 0)
        std::ignore = exchange_.make_room(
            level_requests(levels_[k].layout, levels_[k - 1].transfers.from_next, {levels_[k].cells.masses}));
    }
  });
  return true;
}

bool Hierarchy::can_aggregate() const { return levels_.size() > 1 && solve_.has_uneven_coefficients(); }

void Hierarchy::drop_aggregates() {
  machine_.device->finish(Stream::Compute);
  aggregates_.reset();
}

void Hierarchy::make_aggregates() {
  // A node's links are counted in 32 bits.
  constexpr double most_cells = 0x1p29;
  const Level& finest = levels_[0];
  if (machine_.communicator.maximum(volume(finest.layout.stored.size())) > most_cells) {
    throw SharedError(
        RunError("this solve converges slowly, and its stronger method takes at most 2^29 cells a rank; use "
                 "more ranks"));
  }
  std::vector<Memory> copies;
  const auto fetch = [&](float*& array) {
    if (machine_.device->traits().shares_host_memory) return;
    copies.push_back(machine_.device->allocate_staging(finest.layout.bytes()));
    machine_.device->copy(copies.back().get(), array, finest.layout.bytes(), Stream::Compute);
    array = reinterpret_cast<float*>(copies.back().get());
  };
  multigrid::Level on_host = finest.cells;
  fetch(on_host.masses);
  for (int axis = 0; axis < dims_; ++axis) {
    fetch(on_host.links[axis]);
    if (is_symmetric()) {
      on_host.back_links[axis] = on_host.links[axis];
    } else {
      fetch(on_host.back_links[axis]);
    }
  }
  machine_.device->finish(Stream::Compute);
  const KeyedGrid grid{partition_, solve_.unknowns};
  const std::vector<GraphLevel> levels =
      aggregate(graph_of_cells(grid, finest.grid, levels_[1].grid, machine_.communicator.rank(),
                               finest.layout, on_host),
                grid, dims_, is_symmetric(), machine_);
  machine_.communicator.agree([&] {
    aggregates_ = std::make_unique<GraphCycle>(levels, is_symmetric(), *machine_.device, exchange_);
  });
}

Index Hierarchy::bytes() const {
  Index all = aggregates_ ? aggregates_->bytes() : 0;
  for (const Level& level : levels_) all += level.layout.bytes() * level_arrays(solve_, dims_);
  return all;
}

std::vector<float*> Hierarchy::coefficients(const Level& level) const {
  std::vector<float*> arrays(level.cells.links, level.cells.links + dims_);
  if (!is_symmetric()) arrays.insert(arrays.end(), level.cells.back_links, level.cells.back_links + dims_);
  arrays.push_back(level.cells.masses);
  return arrays;
}

multigrid::Job Hierarchy::job_on(std::size_t level, Work work, const PartRanges& ranges) const {
  multigrid::Job job{.work = work, .dims = dims_, .level = levels_[level].cells};
  if (level + 1 < levels_.size()) job.coarse = levels_[level + 1].cells;
  set_box(job, box_of(ranges, partition_.place(machine_.communicator.rank())));
  return job;
}

void Hierarchy::use_outer(multigrid::Job& job, const ArrayView& array) const {
  job.outer = array.data;
  job.outer_cells = addressing(array.layout, solve_.unknowns.lo);
  job.outer_is_double = array.layout.cell_bytes == bytes_of(Precision::F64);
}

void Hierarchy::feed(int part, const ArrayView& array) {
  const Level& finest = levels_[0];
  multigrid::Job job = job_on(0, Work::Feed, finest.grid.owned);
  use_outer(job, array);
  const int axis = part % max_axes;
  job.to = part == fed_masses ? finest.cells.masses : finest.cells.links[axis];
  if (part == fed_below + axis) {
    // The link from a cell to the one below it is kept at that one.
    job.to = finest.cells.back_links[axis];
    job.level.cells.origin -= finest.cells.cells.strides[axis];
    if (is_symmetric()) job.hi[axis] = std::min(job.hi[axis], 1);
  }
  add(job);
}

void Hierarchy::coarsen() {
  for (int axis = 0; axis < dims_ && !is_symmetric(); ++axis)
    transfer(levels_[0], levels_[0].transfers.fed_below[axis], {levels_[0].cells.back_links[axis]});
  for (std::size_t k = 0; k < levels_.size(); ++k) {
    const Level& level = levels_[k];
    transfer(level, level.transfers.gathered_coefficients, coefficients(level));
    transfer(level, level.transfers.coefficients, coefficients(level));
    if (k + 1 == levels_.size()) break;
    multigrid::Job job = job_on(k, Work::Coarsen, levels_[k + 1].grid.made);
    if (box_of(job).empty()) continue;
    for (int axis = 0; axis < dims_; ++axis)
      job.lo[axis] -= job.lo[axis] == 0 && !level.grid.domain.periodic[axis] ? 1 : 0;
    add(job);
  }
}

multigrid::Job Hierarchy::sweep(std::size_t level, Work work, float weight) {
  auto& [correction, spare] = levels_[level].corrections;
  transfer(levels_[level], levels_[level].transfers.for_smoothing, {correction});
  multigrid::Job job = job_on(level, work, levels_[level].grid.owned);
  job.weight = weight;
  job.from = correction;
  job.to = spare;
  if (work != Work::Residual) std::swap(correction, spare);
  return job;
}

void Hierarchy::smooth(std::size_t level, std::span<const float> weights) {
  for (const float weight : weights) add(sweep(level, Work::Smooth, weight));
}

void Hierarchy::correct(std::size_t level) {
  Level& fine = levels_[level];
  Level& coarse = levels_[level + 1];
  add(sweep(level, Work::Residual, 0));
  transfer(fine, fine.transfers.for_restricting, {fine.corrections[1]});
  if (aggregates_) {
    aggregates_->correct(fine.corrections[1], fine.corrections[0], *commands_);
    return;
  }

  // The last level has no links between its cells, so one sweep solves it.
  const bool is_last = level + 2 == levels_.size();
  const std::vector<float> weights = is_last ? std::vector{1.0F} : sweep_weights(level + 1, is_symmetric());
  const bool gathers = coarse.grid.made != coarse.grid.owned;
  multigrid::Job summing = job_on(level, Work::Restrict, coarse.grid.made);
  multigrid::Job start = job_on(level + 1, Work::Start, coarse.grid.owned);
  summing.from = fine.corrections[1];
  summing.to = start.to = coarse.corrections[0];
  (gathers ? start : summing).weight = weights[0];
  add(summing);
  transfer(coarse, coarse.transfers.gathered_right_side, {coarse.cells.right_side});
  if (gathers) add(start);
  if (!is_last) {
    smooth(level + 1, std::span(weights).subspan(1));
    correct(level + 1);
    smooth(level + 1, weights);
  }

  transfer(coarse, fine.transfers.from_next, {coarse.corrections[0]});
  multigrid::Job adding = job_on(level, Work::Prolong, fine.grid.owned);
  adding.from = coarse.corrections[0];
  adding.to = fine.corrections[0];
  add(adding);
}

void Hierarchy::cycle(const ArrayView& residual, const ArrayView& correction, const double* squares) {
  const std::vector<float> weights =
      levels_.size() == 1 ? std::vector{1.0F} : sweep_weights(0, is_symmetric());
  multigrid::Job enter = job_on(0, Work::Enter, levels_[0].grid.owned);
  use_outer(enter, residual);
  enter.squares = squares;
  enter.weight = weights[0];
  enter.to = levels_[0].corrections[0];
  add(enter);
  if (levels_.size() > 1) {
    smooth(0, std::span(weights).subspan(1));
    correct(0);
    smooth(0, std::span(weights).first(weights.size() - 1));
  }
  multigrid::Job leave = sweep(0, Work::Leave, weights.back());
  use_outer(leave, correction);
  leave.squares = squares;
  set_box(leave, shifted(partition_.subdomain(machine_.communicator.rank()), Offset{} - solve_.unknowns.lo));
  add(leave);
}

void Hierarchy::write_commands(const Control& control, std::span<const ArrayView> arrays,
                               const double* squares, CommandList& commands) {
  LevelCommands writer(backend_, exchange_, commands);
  commands_ = &writer;
  if (control.mark == Mark::Feed) feed(control.part, arrays[0]);
  if (control.mark == Mark::Coarsen) coarsen();
  if (control.mark == Mark::Cycle) cycle(arrays[0], arrays[1], squares);
  writer.end_jobs();
  commands_ = nullptr;
}

}  // namespace halocline
