#pragma once

#include "frontend/stage_writer.hpp"
#include "ir/formula.hpp"

namespace halocline {

/// Adds the stages of one solve to a sequence. Its scalars go by names, which its copies share.
class SolveWriter {
 public:
  /// An array of the solve's, or the value that one is to get.
  struct Vector {
    FieldId field;
    Formula value;
  };
  struct Sum {
    std::string name;
    Formula term;
    Reduction kind = Reduction::Sum;
  };

  SolveWriter(Draft& draft, StageWriter& writer, SolveId solve, double time)
      : draft_(draft), writer_(writer), solve_(solve), time_(time) {}

  [[nodiscard]] FieldId field() const { return draft_.program.solves[solve_].field; }
  [[nodiscard]] FieldId correction_field() const { return draft_.corrections.at(field()); }
  [[nodiscard]] Formula of(NodeId node) const { return {draft_.program.graph, node}; }
  [[nodiscard]] Formula number(double value) const { return of(draft_.program.graph.constant(value)); }
  [[nodiscard]] VersionId version_of(Formula load) const {
    return draft_.program.graph[load.node()].version();
  }

  /// One stage that stores them all. Returns their loads.
  std::vector<Formula> store(const std::vector<Vector>& vectors);
  /// The same for one with the rules of a correction.
  Formula store(Formula value) { return store({{correction_field(), value}})[0]; }
  /// One stage. `scalar` then gives each by its name.
  void reduce(const std::vector<Sum>& sums);
  void set(const std::string& name, Formula value);
  Formula scalar(const std::string& name);

  void mark(Mark mark, const std::vector<Formula>& operands = {}, int part = 0);
  /// The multigrid cycle's correction for a residual, the sum of whose squares is about that scalar.
  Formula cycle(Formula residual, const std::string& squares);
  /// Ends a loop. Each of `first` becomes its `next` for another round, which also reads the scalar
  /// `carried`. Returns the first of them as the loop leaves it.
  Formula end_loop(const std::vector<Formula>& first, const std::vector<Formula>& next,
                   const std::string& carried);

 private:
  ScalarId scalar_named(const std::string& name);

  Draft& draft_;
  StageWriter& writer_;
  SolveId solve_;
  double time_;
};

}  // namespace halocline
