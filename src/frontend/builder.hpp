#pragma once

#include "frontend/equations.hpp"
#include "frontend/walls.hpp"

namespace halocline {

/// Which of a field's two stored time levels.
enum class TimeLevel : std::uint8_t { Current, Previous };

/// Assembles a `Program`, in the order of these methods. Those that take syntax throw `ExpressionError`.
class ProgramBuilder {
 public:
  explicit ProgramBuilder(Setting setting);

  /// If it `is_parametric`, its origin or its spacing depends on parameters.
  void add_table(const std::string& name, const std::vector<double>& values, double origin, double spacing,
                 bool is_parametric);
  void add_kernel(const std::string& name, KernelArray kernel) { draft_.kernels[name] = std::move(kernel); }
  FieldId add_field(const std::string& name, Stagger stagger, bool assigned, const Region& region = {});
  /// For a field that the model solves for.
  void set_solver(FieldId field, double tolerance, Index most_iterations);
  /// They must not be defined through themselves.
  void add_derived(const std::string& name, const Expr& value);
  NodeId boundary_value(const Expr& value, Side side);
  /// A coefficient takes its mirror image in place of an inherited rule on the value or the slope.
  void set_rule(FieldId field, Side side, Rule rule);

  /// Finds the mistakes in a derived value, whether it is used or not. This leaves stray nodes and versions,
  /// so it is for a builder that is then thrown away.
  void try_derived(const std::string& name);

  /// With an integrator they are `equations`, and without one an `update`.
  void set_model(std::vector<Statement> statements, std::optional<Integrator> integrator);
  void add_source(FieldId field, const std::vector<Position>& points, const Expr& value);
  /// Ends the step. It reads the model's text again.
  void end_step();
  /// Multiplies the source of this number by a trace in time. The table has one for each of the source's
  /// cells in turn.
  void scale_source(std::size_t source, const std::string& table);

  /// Only where the setting has `following_dt`.
  void set_step_size(const Expr& wanted, Index every, double longest);
  void add_probe(const std::string& name, std::vector<Position> points, const Expr& value, Index every);
  void add_diagnostic(const std::string& name, const Expr& value);
  void set_stop(const Expr& condition);
  /// A field or a derived value.
  void add_quantity(const std::string& name);

  [[nodiscard]] std::set<FieldId> read_by_rules(FieldId field) const { return read_by_walls(draft_, field); }
  /// Fields that `value` or the rules read must have been started.
  void start(FieldId field, TimeLevel level, const Expr& value);
  /// The version that the caller must fill with an array.
  VersionId start_from_array(FieldId field, TimeLevel level);

  /// Warns of boundary values that read a table beyond its ends, in a run of so many steps.
  void check_boundary_tables(double steps);
  /// Of the likely mistakes that have been met since the last call, each once.
  Names take_warnings();

  [[nodiscard]] const Program& so_far() const { return draft_.program; }
  /// It reads the model's text again. The program then needs the required transforms.
  Program finish();

 private:
  StageWriter& writer(std::unique_ptr<StageWriter>& kept);
  void set_start(FieldId field, TimeLevel level, NodeId value);
  void finish_setup();

  Draft draft_;
  std::vector<Statement> statements_;
  bool has_equations_ = false;
  /// Each is made when it is first needed.
  std::unique_ptr<StageWriter> step_;
  std::unique_ptr<StageWriter> measure_;
  std::unique_ptr<StageWriter> setup_;
  std::vector<Result> injections_;
  /// The `previous` values that the case gives.
  std::map<FieldId, VersionId> earlier_;
};

}  // namespace halocline
