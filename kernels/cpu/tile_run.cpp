#include "kernels/cpu/tile_run.hpp"

#include <atomic>

#include "ir/reference.hpp"
#include "kernels/cpu/tile_lists.hpp"
#include "kernels/cpu/tile_values.hpp"

namespace halocline {
namespace {

/// One tile's way through a pass. A plane of a 2-D grid is one row, so all that does not change with the
/// plane is worked out beforehand.
class TileRun {
 public:
  TileRun(const CpuPass& pass, const HostLaunch& launch, const Box& tile, std::byte* scratch,
          std::span<Accumulator> accumulators)
      : program_(pass.program),
        dims_(program_.grid.dims),
        pass_(pass.plan.pass),
        plan_(pass.plan),
        launch_(launch),
        scratch_(scratch),
        accumulators_(accumulators),
        values_(pass, launch, tile, scratch),
        first_turn_(tile.lo[2] - upright(pass_.halo(), dims_).below[2]),
        end_turn_(tile.hi[2] + plan_.front.longest_lag) {
    for (const Task& task : pass_.tasks) {
      const Job& job = jobs_.emplace_back(job_for(task, pass.sweeps.of(task.stage), tile));
      first_turn_ = std::min(first_turn_, job.box.lo[2] + job.lag);
      rows_.resize(std::max(rows_.size(), job.operands.size() + accumulators_.size()));
    }
    share_fetching();
  }

  void run() {
    for (Index turn = first_turn_; turn < end_turn_; ++turn) {
      for (const ValueId input : pass_.inputs) {
        const Index z = turn - plan_.front.windows[input].lag;
        if (!values_[input].in_array && has_plane(values_[input].real, z)) values_.fetch(input, z);
      }
      for (Job& job : jobs_) {
        if (!has_plane(job.box, turn - job.lag)) continue;
        aim_prefetches(job, turn + 1);
        compute(job, turn - job.lag);
      }
    }
    // Stores that went past the cache are not ordered by the threads' barrier.
    if (plan_.streams_outputs) std::atomic_thread_fence(std::memory_order_seq_cst);
  }

 private:
  /// A plane that a job reads or writes.
  struct Operand {
    ValueId value;
    Index along_z = 0;
    /// From the start of the plane to the job's corner.
    Index corner_bytes = 0;
    /// Where it is made if it lies beyond a face.
    Index spare = 0;
    bool is_written = false;
  };

  struct Job {
    const Task* task;
    const StageSweeps* sweeps;
    Box box;
    int lag = 0;
    /// For a source or a probe.
    const MappedList* list = nullptr;
    /// What it reads, then what it writes.
    std::vector<Operand> operands;
    /// Where the terms of its reductions go.
    Index spare = 0;
    Sweep sweep;
    /// The inputs whose next planes it helps to fetch.
    std::vector<ValueId> fetches;
    std::vector<Prefetch> ahead;
  };

  [[nodiscard]] Job job_for(const Task& task, const StageSweeps& sweeps, const Box& tile) const {
    const Box cells = plan_.domain.with_halo(tile, upright(task.halo, dims_));
    Job job{&task, &sweeps, grown(cells, upright(task.around, dims_)), plan_.front.lag_of(task)};
    if (task.stage->is_sparse()) job.list = list_of(*task.stage);
    job.spare = plan_.spare_start;
    job.sweep = sweep_over(job.box, launch_, task.step);
    const auto add = [&](ValueId value, Index along_z) {
      job.operands.push_back(
          {value, along_z, values_[value].first.bytes_to(job.box.lo[0], job.box.lo[1]), job.spare});
    };
    for (const Tap& plane : sweeps.planes) {
      add(task.reads[plane.input], plane.offset[2]);
      if (needs_spare_plane(task, plane)) job.spare += plan_.spare_bytes;
    }
    for (std::size_t k = 0; k < task.writes.size(); ++k) {
      const ValueId made = task.writes[k];
      add(made, 0);
      job.operands.back().is_written = true;
      // What replaces an input is in the cache already.
      if (k < 32 && plan_.streams_outputs && values_[made].in_array && job.list == nullptr &&
          pass_.values[made].replaces == ValueId{})
        job.sweep.streamed |= 1U << k;
    }
    return job;
  }

  [[nodiscard]] const MappedList* list_of(const Stage& stage) const {
    const std::vector<ListId> all = pass_.lists();
    const auto number = std::ranges::find(all, stage.results.back().list()) - all.begin();
    return number < std::ssize(launch_.lists) ? &launch_.lists[number] : nullptr;
  }

  /// The jobs take the inputs in turn, so that memory is busy for the whole of a turn.
  void share_fetching() {
    const auto inputs = static_cast<int>(pass_.inputs.size());
    int all = 0;
    for (const Job& job : jobs_) all += prefetches_of(*job.task->stage);
    int number = 0;
    for (Job& job : jobs_) {
      job.ahead.assign(prefetches_of(*job.task->stage), {.parts = 1});
      for (std::size_t k = 0; k < job.ahead.size() && inputs > 0; ++k, ++number) {
        const ValueId input = job.fetches.emplace_back(pass_.inputs[number % inputs]);
        const int helpers = (all - number % inputs + inputs - 1) / inputs;
        job.ahead[k] = share_of_plane(input, number / inputs, helpers, job.sweep.height);
      }
    }
  }

  /// For one of several helpers, whose sweep has `rows`. The plane has more, with its halo. Where they follow
  /// each other in memory the helpers can still cover them all, by taking them as rows of another length.
  [[nodiscard]] Prefetch share_of_plane(ValueId input, int helper, int helpers, int rows) const {
    const Offset size = values_[input].real.size();
    const Index pitch = values_.array_of(input).layout.row_pitch() * plan_.cell_bytes;
    const Index bytes = size[0] * plan_.cell_bytes;
    if (8 * bytes < 7 * pitch || rows == 0) {
      return {.pitch_bytes = pitch,
              .parts = helpers,
              .part_bytes = static_cast<int>(bytes) / helpers,
              .first_part = helper * static_cast<int>(size[1])};
    }
    const Index each = ceil_div(size[1] * pitch, Index{helpers} * rows);
    return {
        .pitch_bytes = each, .parts = 1, .part_bytes = static_cast<int>(each), .first_part = helper * rows};
  }

  void aim_prefetches(Job& job, Index turn) const {
    for (std::size_t k = 0; k < job.fetches.size(); ++k) {
      const TileValues::Area& area = values_[job.fetches[k]];
      if (area.fetched_from == nullptr) continue;
      const Index z =
          std::clamp(turn - plan_.front.windows[job.fetches[k]].lag, area.real.lo[2], area.real.hi[2] - 1);
      job.ahead[k].first =
          area.fetched_from + (area.plane_to_read(z) - area.real.lo[2]) * area.array_plane_bytes;
    }
  }

  void aim_rows(const Job& job, Index z) {
    auto rows = rows_.begin();
    for (const auto& [value, along_z, corner_bytes, spare, is_written] : job.operands) {
      const TileValues::Area& area = values_[value];
      *rows++ =
          is_written || has_plane(area.real, z + along_z)
              ? Rows{area.data_of(z + along_z) + corner_bytes, area.first.pitch}
              : values_.extended_plane(value, z + along_z, spare, plan_.scratch_bytes - plan_.spare_bytes)
                    .from(job.box.lo);
    }
    for (Index k = 0; k < std::ssize(accumulators_); ++k)
      *rows++ = {scratch_ + job.spare + k * plan_.spare_bytes, job.sweep.width};
  }

  static void run_sweep(const LoadedSweep& function, const Job& job, Sweep& sweep, const Rows* rows) {
    sweep.planes = rows;
    sweep.results = rows + job.sweeps->planes.size();
    sweep.ahead = job.ahead.data();
    if (sweep.width > 0 && sweep.height > 0) function(sweep);
  }

  void compute(Job& job, Index z) {
    const Task& task = *job.task;
    ListedInTile listed;
    if (job.list != nullptr && (launch_.step + task.step) % job.list->samples.every == 0)
      listed = listed_in(*job.list, plan_.domain, at_plane(job.box, z), dims_);
    if (task.stage->kind == StageKind::Sample && listed.cells.empty()) return;
    aim_rows(job, z);
    job.sweep.corner.z = static_cast<double>(z);
    if (job.sweeps->pinned.function != nullptr) {
      run_with_pins(job, at_plane(job.box, z));
    } else if (job.sweeps->plain.function != nullptr) {
      run_sweep(job.sweeps->plain, job, job.sweep, rows_.data());
    }
    if (!listed.cells.empty())
      with_type(program_.precision, [&]<class T>(T) { visit_listed<T>(job, listed); });

    for (std::size_t k = 0; k < accumulators_.size(); ++k) {
      const auto* terms = static_cast<const double*>(rows_[job.operands.size() + k].first);
      accumulators_[k].add(task.stage->results[k].reduction,
                           {terms, static_cast<std::size_t>(Index{job.sweep.width} * job.sweep.height)});
    }
    for (const ValueId value : task.writes) {
      if (!values_[value].in_array) values_.finish(value, z);
    }
  }

  /// One of `rows_`, from another cell than the job's corner.
  [[nodiscard]] Rows rows_from(const Job& job, std::size_t number, Offset cell) const {
    const Index cell_bytes = number < job.operands.size() ? plan_.cell_bytes : bytes_of(Precision::F64);
    const Rows& rows = rows_[number];
    return TilePlane{static_cast<std::byte*>(rows.first), job.box.lo, rows.pitch, cell_bytes}.from(cell);
  }

  /// Listed cells are few, so the reference evaluator takes them.
  template <class Real>
  void visit_listed(const Job& job, const ListedInTile& listed) const {
    const Stage& stage = *job.task->stage;
    const Index step = launch_.step + job.task->step;
    const auto at = [&](std::size_t number, Offset cell) {
      return static_cast<Real*>(rows_from(job, number, cell).first);
    };
    const LoadRow load = [&](const Node& node, std::span<double> row) {
      const Offset offset = upright(node.offset, dims_);
      const int number = plane_number(job.sweeps->planes, {stage.input_index(node.version()), offset});
      std::ranges::transform(listed.cells, row.begin(),
                             [&](Offset cell) { return *at(number, cell + offset); });
    };
    const std::vector<double> samples =
        evaluate_at(program_.graph, {stage.results.back().node}, listed.in_grid, static_cast<double>(step),
                    {launch_.scalars, program_.scalars.size()}, load)[0];
    for (std::size_t k = 0; k < samples.size(); ++k) {
      if (stage.kind == StageKind::Sample) {
        job.list->samples.of(step)[listed.places[k]] = samples[k];
      } else {
        *at(job.operands.size() - 1, listed.cells[k]) +=
            static_cast<Real>(job.list->weights[listed.places[k]] * samples[k]);
      }
    }
  }

  void run_with_pins(const Job& job, const Box& box) {
    const auto run_on = [&](const LoadedSweep& function, const Box& part) {
      if (part.empty()) return;
      rows_of_part_.resize(job.operands.size() + accumulators_.size());
      for (std::size_t k = 0; k < rows_of_part_.size(); ++k) rows_of_part_[k] = rows_from(job, k, part.lo);
      Sweep sweep = sweep_over(part, launch_, job.task->step);
      sweep.streamed = job.sweep.streamed;
      run_sweep(function, job, sweep, rows_of_part_.data());
    };
    const Box inner =
        plan_.domain.clipped(box, Box{job.sweeps->layers, plan_.domain.size - job.sweeps->layers});
    run_on(job.sweeps->plain, inner);
    for (const Box& face : inner.empty() ? std::vector{box} : difference(box, inner))
      run_on(job.sweeps->pinned, face);
  }

  const Program& program_;
  int dims_;
  const Pass& pass_;
  const CpuTilePlan& plan_;
  const HostLaunch& launch_;
  std::byte* scratch_;
  std::span<Accumulator> accumulators_;
  TileValues values_;
  Index first_turn_;
  Index end_turn_;
  std::vector<Job> jobs_;
  /// The current job's operands, and then the terms of its reductions.
  std::vector<Rows> rows_;
  std::vector<Rows> rows_of_part_;
};

}  // namespace

void run_tile(const CpuPass& pass, const HostLaunch& launch, const Box& tile, std::byte* scratch,
              std::span<Accumulator> accumulators) {
  TileRun(pass, launch, tile, scratch, accumulators).run();
}

}  // namespace halocline
