#pragma once

#include <memory>

#include "frontend/separable.hpp"

namespace halocline {

/// How the expressions of one part of a case are read.
struct Reading {
  /// For messages: "a diagnostic".
  std::string what;
  /// Tells this part's noise from that of others.
  std::string place;
  /// Fields are widened to f64.
  bool widens = false;
  /// As in `Scope`.
  bool fuses = false;
  /// Whether derived values and `[t-1]` may be read. An initial value has neither.
  bool has_derived = true;
  bool has_previous = true;
  /// What `t` and `step` are ahead of the step's start, in steps.
  double time_ahead = 0;
  double step_ahead = 0;
  /// Names that only this part knows, tried last.
  std::function<std::optional<NodeId>(const Expr& name)> extra;
};

struct Assignment {
  FieldId field;
  NodeId value = no_node;
};

/// Writes one sequence's stages in order, and keeps track of each field's newest version.
/// What takes syntax throws `ExpressionError`.
class StageWriter {
 public:
  struct Local {
    NodeId node = no_node;
    Token target;
  };
  using Locals = std::map<std::string, Local>;

  /// The fields start from their `current`.
  explicit StageWriter(Draft& draft);
  StageWriter(const StageWriter&) = delete;
  StageWriter& operator=(const StageWriter&) = delete;
  ~StageWriter() = default;

  /// The version that each field's name means.
  IdVector<FieldId, VersionId> now;
  /// The same for `NAME[t-1]`; where it has none, the fields' `previous`.
  IdVector<FieldId, VersionId> before;
  Locals locals;

  /// Starts another part of the case, with no locals.
  void begin(Reading reading);

  /// Its coordinates are left open, for `placed`.
  NodeId lower(const Expr& value);
  /// The same, for a value that will be computed on the grid: every read must have a rule.
  NodeId lower_checked(const Expr& value);
  /// `NAME[t-1]`.
  NodeId previous(FieldId field);
  /// The scalar. The reduction waits for the next stage, so that several can share a pass.
  NodeId reduce(Reduction kind, NodeId operand);

  /// As `lower`, but in f64, whatever the program's precision, and with no effect on what noise comes later.
  NodeId lower_widely(const Expr& value);
  /// The operands of the reductions in the expression that was lowered last.
  [[nodiscard]] const std::vector<NodeId>& reduced() const { return reduced_; }

  /// A statement without a derivative. The versions that it makes are `time` steps after the step's start.
  void write(const Statement& statement, double time);
  /// Whether a local has been read while it had this value.
  [[nodiscard]] bool has_read_local(NodeId value) const { return read_locals_.contains(value); }
  void count_as_read(const Token& target) { unread_locals_.erase(target.span.begin); }
  /// Refuses a local that nothing has read since `begin`.
  void check_locals_were_read() const;

  /// One stage that pins and stores the values, and makes them the newest. It stores `results` too.
  void assign(const std::vector<Assignment>& values, double time, std::vector<Result> results = {});
  /// One stage, as it is but for the walls. Reductions that are waiting go before it. `overhang` has the axes
  /// on which it is also computed at the first ghosts.
  void add(StageKind kind, std::vector<Result> results, Offset overhang = {});

  /// A stage of `StageKind::Control`. `taken_over` are versions, and the loads that they take the place of.
  void add(Control control, const std::vector<NodeId>& operands = {},
           const std::vector<Result>& taken_over = {});

  std::vector<Stage> finish();

 private:
  struct KnownReduction {
    Result result;
    /// How many waiting reductions must run before it, one after the other.
    int level = 0;
  };

  Scope scope_for(const std::string& place);
  std::optional<NodeId> meaning_of(const Expr& name);
  NodeId derived_value(const Expr& name);
  void check_reads(NodeId root, const Span& span) const;
  NodeId solver_outcome(const Expr& call);
  Scope scope_with_locals();
  void assign(const Statement& statement, double time);
  void assign_local(const Token& target, NodeId value);
  void add_waiting_reductions();
  void push(StageKind kind, std::vector<Result> results, Offset overhang = {});
  [[nodiscard]] Precision type() const { return reading_.widens ? Precision::F64 : draft_.program.precision; }

  Draft& draft_;
  Graph& graph_;
  Reading reading_;
  std::unique_ptr<Lowering> lowering_;
  /// For the expression in hand: the derived values that it uses, and its reductions' operands.
  std::map<std::string, NodeId> derived_;
  std::vector<NodeId> reduced_;
  /// By where they are assigned in the text.
  std::map<std::size_t, Token> unread_locals_;
  std::set<NodeId> read_locals_;
  std::vector<KnownReduction> reductions_;
  /// Those from here on are in no stage yet.
  std::size_t first_waiting_ = 0;
  /// Those before this one cannot be used again, since a source has changed what they read.
  std::size_t first_valid_ = 0;
  std::vector<Stage> stages_;
  PassWriter passes_;
};

}  // namespace halocline
