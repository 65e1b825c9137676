#pragma once

#include "runtime/loop_runner.hpp"
#include "schedule/plan.hpp"

namespace halocline {

/// An array whose memory stays for as long as anyone has this.
struct SharedArray {
  std::shared_ptr<std::byte> memory;
  ArrayView cells;
};

/// This rank's part of a case's arrays: the buffers, the version that each holds, and the command lists that
/// take them from round to round. Only `box_in` and `box_out` are not collective.
class RankArrays {
 public:
  /// With a `lender`, whose arrays must lie alike, it shares those and allocates none.
  RankArrays(const Program& program, const Plan& plan, Machine& machine, Backend& backend,
             const RankArrays* lender = nullptr);

  Runner& runner() { return runner_; }
  SampleBuffers& samples() { return samples_; }

  /// Exchanges a halo that nothing needs, so that the transport has connected before steps are timed.
  void connect();

  /// Queues a round, whose kernels are compiled if they are not loaded yet. Afterwards only the versions that
  /// it leaves are held.
  void run(const Round& round, Index step);
  /// The same for a round that changes nothing that is held. What it leaves is held too, until the next
  /// round.
  void observe(const Round& round, Index step);

  /// Calls `queue`, which must only run and observe rounds, or replays what it did. Laps that are `alike`
  /// must have the same rounds. Each is timed by phase when it first comes up, and then only now and again.
  void run_lap(const std::vector<Index>& alike, Index first, Index steps, const std::function<void()>& queue);
  /// How many laps have been replayed.
  [[nodiscard]] Index replays() const { return replays_; }

  /// Has multigrid hierarchies built again at their next solves: all, or only those that depend on `dt`.
  void forget_operators(bool only_of_dt);

  /// The setup makes masks as it does any field. This moves them to arrays of bytes.
  void narrow_masks();
  /// Gives back the buffers that only the setup needed.
  void shrink();

  /// Gives `version` a buffer, for `box_in` to fill.
  void hold(VersionId version);
  /// `fill` packs the box's cells into the host memory that it is given. At most `io_piece_bytes`.
  void box_in(VersionId version, const Box& box, const std::function<void(std::byte*)>& fill);
  /// All ranks must say so when any has changed a version's cells.
  void forget_halo(VersionId version) { held_.at(version).halo = no_halo; }
  /// Packs the box's cells into host memory. At most `io_piece_bytes`.
  void box_out(VersionId version, const Box& box, std::byte* cells);

  [[nodiscard]] BufferId buffer_of(VersionId version) const { return held_.at(version).buffer; }
  [[nodiscard]] SharedArray share(VersionId version) const {
    return {buffers_[buffer_of(version)].memory, view(buffer_of(version))};
  }
  /// For a version with no region. One that is in the way changes places with it.
  void move_to(VersionId version, BufferId buffer);
  /// Gives each version in `kept` the cells that the one beside it has in `earlier`: in the same memory if
  /// their arrays lie alike, and otherwise as a copy.
  void take_over(const RankArrays& earlier, const std::map<VersionId, VersionId>& kept, bool lie_alike);

  /// What arrays, messages and output take on the device.
  [[nodiscard]] Index bytes() const;
  /// How many command lists have been written.
  [[nodiscard]] Index lists_written() const { return lists_written_; }

 private:
  struct Buffer {
    std::shared_ptr<std::byte> memory;
    Layout layout;
    Index bytes = 0;
  };

  struct BoundRound {
    Binding binding;
    CommandList commands;
  };

  struct Lap {
    ReadyLaunch replay;
    Holdings left;
    Index runs = 0;
  };

  const Binding& queue(const Round& round, RoundEffect effect, Index step);
  BoundRound& bind(const Round& round, RoundEffect effect);
  void forget_lists();
  Workplace workplace();
  [[nodiscard]] ArrayView view(BufferId buffer) const {
    return {buffers_[buffer].memory.get(), buffers_[buffer].layout};
  }
  [[nodiscard]] std::vector<ArrayView> parts(VersionId version) const;
  [[nodiscard]] Index piece_bytes() const;
  MirroredMemory& piece();

  const Program& program_;
  const Plan& plan_;
  Machine& machine_;
  Backend& backend_;
  Runner runner_;
  HaloExchange exchange_;
  SampleBuffers samples_;
  std::vector<Hierarchy> hierarchies_;
  LoopRunner loops_;
  IdVector<BufferId, Buffer> buffers_;
  BufferPool pool_;
  Holdings held_;
  /// What the last observation left.
  Holdings observed_;
  /// For each round, a command list for each way in which the versions have lain in the buffers before it.
  std::map<const Round*, std::map<Holdings, BoundRound>> lists_;
  Index lists_written_ = 0;
  /// The laps whose command lists are all in `lists_`.
  std::map<std::pair<std::vector<Index>, Holdings>, Lap> laps_;
  Index replays_ = 0;
  /// The staging buffer of `box_in` and `box_out`.
  std::optional<MirroredMemory> piece_;
};

}  // namespace halocline
