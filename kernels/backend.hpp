#pragma once

#include <memory>
#include <optional>

#include "core/layout.hpp"
#include "device/device.hpp"
#include "kernels/cache.hpp"
#include "kernels/multigrid/job.hpp"
#include "kernels/tile_request.hpp"
#include "schedule/estimate.hpp"
#include "support/text.hpp"

namespace halocline {

/// What a sampling pass writes, and an injecting one reads: rows of `cells` values, which are used in turn.
struct Samples {
  double* first = nullptr;
  Index cells = 0;
  /// A power of 2.
  Index rows = 1;
  /// The steps from one row to the next.
  Index every = 1;

  [[nodiscard]] double* of(Index step) const { return first + step / every % rows * cells; }
};

/// This rank's share of the cells around a source's or a probe's points.
struct ListedCells {
  const Offset* cells = nullptr;
  const double* weights = nullptr;
  Samples samples;
};

/// A source or a probe for a stepping kernel. `cuda::ListMap` explains the members.
struct MappedList {
  Box box;
  const int* map = nullptr;
  const double* weights = nullptr;
  Samples samples;
};

/// The part of a subdomain that is computed while halos travel, or the rest.
struct Portion {
  Box interior;
  bool is_rim = true;

  [[nodiscard]] std::vector<Box> boxes(const Box& subdomain) const {
    return is_rim ? difference(subdomain, interior) : std::vector{interior};
  }
};

/// Where a pass is to run. The pointers are to the device's memory.
struct Launch {
  Box box;
  /// The pass's inputs, then its outputs. The inputs' halos are filled as far as the box needs them. Arrays
  /// that cover the whole grid must lie alike. One with a region is 0 outside what it stores.
  std::vector<ArrayView> arrays;
  const double* scalars = nullptr;
  /// One for each result of a reducing pass, which adds to them.
  Accumulator* accumulators = nullptr;
  Stream stream = Stream::Compute;
  /// The part of the box to compute, for a kernel that `takes_portions`. The kernel may move cells from the
  /// interior's launch to the rim's.
  Portion portion;
  /// For each of `Pass::lists`. Those that are missing have no cells.
  std::vector<MappedList> lists;
  /// For a pass that is a source, a probe or a scalar's update.
  ListedCells listed;
};

/// Queues a launch whose tiles have been worked out, and may be called any number of times. `step` is the
/// number of the round's first step.
using ReadyLaunch = std::function<void(Index step)>;

/// A compiled pass. It must outlive the launches that it makes ready.
using Kernel = std::function<ReadyLaunch(const Launch&)>;

/// When a loop on the device ends. The pointers are to scalars.
struct DeviceLoop {
  const double* is_done = nullptr;
  /// The device counts them here.
  double* rounds = nullptr;
  double most_rounds = 0;
};

/// Turns the passes of one program into kernels.
class Backend : public Estimator {
 public:
  [[nodiscard]] virtual std::string_view name() const = 0;

  /// Other tiles that are worth timing, for a run with this back end's request. Those for an empty request
  /// are far apart, and the others are near it.
  virtual std::vector<TileRequest> alternatives(const Pass& /*pass*/) { return {}; }

  /// For each pass, what the compiler made of it; empty where there is nothing to say. It may compile.
  virtual Names resources(const Round& round) { return Names(round.passes.size()); }

  /// Compiles without loading, which needs no device.
  virtual void fill_cache(std::span<const Round* const> rounds) = 0;
  /// One file with the generated code for all the rounds.
  virtual std::string code(std::span<const Round* const> rounds) = 0;

  /// A kernel for each pass; the round must outlive them. Collective if `Builder` is.
  virtual std::vector<Kernel> load(const Round& round) = 0;

  /// Does what a first write to new memory would, so that its cost belongs to starting and not to the first
  /// steps.
  virtual void touch(std::byte* /*memory*/, Index /*bytes*/) {}

  // The next three are available once a round has been loaded.
  virtual void copy(std::span<const BoxCopy> copies, Stream stream) = 0;
  /// Rounds a reducing stage's accumulators into its scalars, on the compute stream, and leaves them empty.
  virtual void conclude(const Stage& stage, Accumulator* accumulators, double* scalars) = 0;
  /// Does the jobs in order, on the compute stream. Only for a program that solves.
  virtual ReadyLaunch level_jobs(const std::vector<multigrid::Job>& jobs) = 0;

  /// Takes down what `queue` queues for the `steps` from `first` on, without running it. The result queues
  /// the same for as many steps from any other. Only for a device that `can_record`.
  virtual ReadyLaunch record(Index /*first*/, Index /*steps*/, const std::function<void()>& /*queue*/) {
    return nullptr;
  }
  /// The same for work within one step, which is done again and again until the device finds that it is to
  /// end. Nothing if the device cannot.
  virtual ReadyLaunch record_loop(Index /*step*/, const DeviceLoop& /*loop*/,
                                  const std::function<void()>& /*body*/) {
    return nullptr;
  }
};

/// `subdomain` is the largest of any rank.
std::unique_ptr<Backend> make_reference_backend(const Program& program, Offset subdomain, int threads);

/// A core's second-level cache.
struct CoreCache {
  /// 0 if that is not known.
  Index bytes = 0;
  /// The cache behind it is nearly as quick, so a tile may outgrow this one.
  bool has_quick_next = false;
};

/// What the CPU's back end plans for. It is the same on all ranks, so that they make the same plan.
struct CpuSetting {
  Offset subdomain;
  int threads = 1;
  CoreCache cache;
  TileRequest request;
};

std::unique_ptr<Backend> make_cpu_backend(const Program& program, const CpuSetting& setting, Builder build);

}  // namespace halocline
