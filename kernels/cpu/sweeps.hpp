#pragma once

#include <map>

#include "kernels/cell_code.hpp"
#include "kernels/cpu/library.hpp"
#include "kernels/cpu/sweep.hpp"
#include "kernels/shared_values.hpp"
#include "kernels/upright.hpp"

namespace halocline {

/// A generated function, and the parameters that it reads.
struct LoadedSweep {
  SweepFunction function = nullptr;
  std::vector<Parameter> parameters;

  void operator()(Sweep& sweep) const {
    sweep.parameters = parameters.data();
    function(&sweep);
  }
};

struct StageSweeps {
  /// The planes that the functions take: each is an input and an offset along z.
  std::vector<Tap> planes;
  LoadedSweep plain;
  /// For cells in so many layers at the faces. It has no function unless the stage tests for those.
  LoadedSweep pinned;
  Offset layers;
};

struct GhostSweep {
  Fold fold;
  /// It has no function where there is no rule.
  LoadedSweep fill;
  /// It gives one number everywhere, so one call can fill all layers.
  bool is_constant = false;
};

/// One file with a function for each stage and boundary rule, whatever the passes.
struct SweepCode {
  /// `graph` is that of `shared`.
  SweepCode(const Program& program, Graph& graph, SharedValues& shared);

  std::string text;
  /// The name of the function for each stage that runs on the grid, and for each ghost.
  std::map<const Stage*, std::string> stages;
  std::map<NodeId, std::string> ghosts;
  /// By the names of the functions.
  std::map<std::string, ParameterTable> parameters;
  std::map<std::string, Offset> layers;
};

/// A `SweepCode`, compiled and loaded.
class Sweeps {
 public:
  Sweeps(const Program& program, const SweepCode& code, const std::string& binary);

  [[nodiscard]] const StageSweeps& of(const Stage* stage) const { return stages_.at(stage); }
  /// `side` is on the kernel's axes.
  [[nodiscard]] const GhostSweep& of(FieldId field, Side side) const {
    return ghosts_[field][face_number(side)];
  }

 private:
  Library library_;
  std::map<const Stage*, StageSweeps> stages_;
  IdVector<FieldId, std::array<GhostSweep, 6>> ghosts_;
};

/// The planes that a stage's sweep takes, in order.
std::vector<Tap> planes_of(const Stage& stage, int dims);
/// Which of those a tap reads.
int plane_number(const std::vector<Tap>& planes, const Tap& tap);

/// A long weighted sum may run from a table, which stores each cell several times.
bool may_run_from_table(const Stage& stage);

inline int prefetches_of(const Stage& stage) {
  return stage.is_sparse() ? 0 : std::min(static_cast<int>(stage.inputs.size()), most_prefetches);
}

}  // namespace halocline
