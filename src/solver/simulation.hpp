#pragma once

#include "decomposition/stretches.hpp"
#include "io/results/probe_file.hpp"
#include "solver/growth_watch.hpp"
#include "solver/step_sizer.hpp"

namespace halocline {

struct Measurement {
  std::vector<double> diagnostics;
  bool stop_holds = false;
};

struct StateArray {
  /// Its name in a checkpoint.
  std::string dataset;
  VersionId version = no_version;
};

/// A case on a machine, from its initial values on. All calls but the accessors and `read` are collective.
class Simulation {
 public:
  /// Plans, allocates, compiles, and makes the initial values. The case and the machine must outlive it.
  Simulation(const Case& problem, Machine& machine, const SolverOptions& options);
  /// Goes on from where `earlier` is, for the same case with other parameters. `kept` gives, for each version
  /// that keeps its values, the one in `earlier`; the others are made anew. If the two lie alike they share
  /// that memory, so only one of them may be used further.
  Simulation(const Case& problem, Simulation& earlier, const std::map<VersionId, VersionId>& kept);
  Simulation(const Simulation&) = delete;
  Simulation& operator=(const Simulation&) = delete;
  ~Simulation() = default;

  /// Returns when the steps are done. The fields may then be looked at only if `will_look`. After a
  /// `StepFailure`, every call that needs the fields throws it again.
  void advance(Index steps, bool will_look = true);
  /// The same, but it returns early where an adaptive step lands on the time of an output, or on the end.
  void advance_to_landing(Index steps, bool will_look);

  /// Where to pause on the way to `end`, at `limit` or before, so that no other lengths of rounds come up.
  [[nodiscard]] Index last_break(Index limit, Index end) const {
    return timetable_.last_break(step_, limit, end);
  }
  /// Calls `steps`, and then moves these versions back into the buffers that they are in now.
  void keep_in_place(const std::vector<VersionId>& versions, const std::function<void()>& steps);

  /// Probes' samples wait on the device until there is no room for more, or until `deliver_samples`. They
  /// then go to this, on every rank; only the root's have values.
  std::function<void(std::vector<ProbeRows>)> on_samples;
  void deliver_samples();
  /// Drops the samples that wait, and takes those of this step again.
  void sample_again();

  Measurement measure();

  /// Throws a `SharedError` with `ExitStatus::NonFinite` if an assigned field holds a NaN or an infinity.
  /// Returns a warning, once in a run, if one has blown up and is still finite.
  std::optional<std::string> check_finite();
  [[nodiscard]] bool is_check_due() const { return step_ - last_finite_ >= steps_between_checks; }

  /// Makes one of the program's quantities ready for `read`, until the next collective call.
  VersionId show(std::size_t quantity);
  /// Packs a part of this rank's subdomain, of at most `io_piece_bytes`, into host memory.
  void read(VersionId version, const Box& box, std::byte* cells);

  /// All that later steps and outputs depend on, besides the step's number.
  [[nodiscard]] std::vector<StateArray> state() const;
  /// The same for numbers, by name: the clock, and how the last solves went.
  [[nodiscard]] std::map<std::string, double> state_scalars();
  /// One number for all the arrays.
  Bits state_checksum();
  /// Replaces a version's cells with what `fill` packs for each part of the subdomain, and returns their
  /// checksum.
  Bits write(VersionId version, const std::function<void(const Box&, std::byte*)>& fill);
  /// The same from a file that has the cells in C order, so that `fill` is given unbroken stretches of it.
  Bits load(VersionId version, const std::function<void(const Box&, std::byte*)>& fill);
  /// A version's memory, for a caller to use until the next step. It is not collective.
  SharedArray share(VersionId version);
  /// For when any rank may have written to the memory from `share`.
  void note_write(VersionId version);
  /// Whether their arrays have the same halos, and so the same strides.
  [[nodiscard]] bool lies_like(const Simulation& other) const {
    return plan_.halo.reach() == other.plan_.halo.reach();
  }
  /// Goes on from a checkpoint's step, once its arrays have been loaded. Samples that were waiting are
  /// dropped.
  void jump_to(Index step, const std::map<std::string, double>& scalars);
  /// Of what the case read from files, by key.
  [[nodiscard]] const std::map<std::string, Bits>& input_checksums() const { return input_checksums_; }

  /// Whether the last `advance` left fields that may be looked at.
  [[nodiscard]] bool can_look() const { return can_look_; }
  /// This rank's, of all calls to `advance`.
  PhaseTimes phase_times() { return arrays_.runner().clock().totals(); }
  [[nodiscard]] Index step() const { return step_; }
  [[nodiscard]] double time() const { return clock().time_at(step_); }
  [[nodiscard]] const Clock& clock() const { return sizer_.clock(); }
  [[nodiscard]] Box subdomain() const { return plan_.partition.subdomain(machine_.communicator.rank()); }
  [[nodiscard]] Stretches stretches() const;
  [[nodiscard]] const Plan& plan() const { return plan_; }
  [[nodiscard]] std::string_view backend_name() const { return backend_->name(); }
  [[nodiscard]] Index device_bytes() const { return arrays_.bytes(); }
  /// The most steps that a round has taken so far.
  [[nodiscard]] int deepest_round() const { return deepest_round_; }
  [[nodiscard]] Estimate estimate(const Pass& pass) const { return estimate_of(*backend_, pass); }
  [[nodiscard]] Index command_lists() const { return arrays_.lists_written(); }
  [[nodiscard]] Index replays() const { return arrays_.replays(); }
  [[nodiscard]] double seconds_compiling() const { return seconds_compiling_; }

 private:
  Simulation(const Case& problem, Machine& machine, const SolverOptions& options, const Partition& partition);
  /// Whether it needs no setup, and no buffers but those of `earlier`.
  [[nodiscard]] bool can_borrow(const Simulation& earlier, const std::map<VersionId, VersionId>& kept) const;
  void load_kernels();
  void set_up();
  void load_inputs();
  void restore_scalars(Index step, const std::map<std::string, double>& scalars);
  /// Queues the rounds up to that step. `is_lap` says that there is room for their samples.
  void step_to(Index end, bool will_look, bool is_lap);
  /// As `step_to`, for a few dozen short rounds, which may be replayed.
  void run_lap(Index end, bool will_look);
  [[nodiscard]] bool closes_at(Index step, bool will_look) const;
  void run_steps(int steps);
  /// Steps of one length.
  void run_spell(Index end, bool will_look);
  void need_fields() const;
  /// Samples the probes that are due, unless a stepping kernel has.
  void sample();
  void send_samples_ahead();
  /// For the rows that are due up to `step`.
  void make_room_for_samples(std::span<const Probe* const> probes, Index step);
  /// Only the samples that are on their way to the host already, so that the device goes on stepping.
  void deliver_sent_samples();
  /// Runs a round that reduces, waits, and returns the program's scalars.
  const std::vector<double>& reduce(const Round& round);

  const Case& problem_;
  Machine& machine_;
  SolverOptions options_;
  std::unique_ptr<Backend> backend_;
  /// What the plan had to fit in.
  double memory_;
  Plan plan_;
  Timetable timetable_;
  RankArrays arrays_;
  StepSizer sizer_;
  /// The most steps in a lap; 0 if nothing is replayed.
  Index lap_steps_;
  Index step_ = 0;
  Index last_finite_ = 0;
  /// For each probe, a step before which all its rows have been delivered.
  std::map<ListId, Index> next_rows_;
  GrowthWatch growth_;
  int deepest_round_ = 1;
  bool can_look_ = true;
  std::optional<StepFailure> failure_;
  std::map<std::string, Bits> input_checksums_;
  double seconds_compiling_ = 0;
};

}  // namespace halocline
