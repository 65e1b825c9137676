#pragma once

#include <map>

#include "lang/lower.hpp"

namespace halocline {

/// What holds for the whole of a program.
struct Setting {
  Precision precision = Precision::F64;
  Grid grid;
  /// The parameters, `dt`, and the grid's sizes and spacings.
  std::map<std::string, double> constants;
  int order = 2;
  Bits seed = 0;
};

/// Which of a field's two stored time levels.
enum class Level : std::uint8_t { Current, Previous };

/// Assembles a `Program`, in the order of these methods. Those that take syntax throw `ExpressionError`.
class ProgramBuilder {
 public:
  explicit ProgramBuilder(Setting setting);

  int add_field(const std::string& name, bool assigned);
  NodeId boundary_value(const Expr& value, Side side);
  void set_rule(int field, Side side, const Rule& rule);

  void set_update(const std::vector<Statement>& statements);
  void add_diagnostic(const std::string& name, const Expr& value);
  void set_stop(const Expr& condition);

  /// Fields that `value` reads must have been started. A previous level defaults to the current one.
  void start(int field, Level level, const Expr& value);
  /// The version that the caller must fill with an array.
  VersionId start_from_array(int field, Level level);

  [[nodiscard]] const Program& so_far() const { return program_; }
  Program finish() &&;

 private:
  struct Local {
    NodeId node = no_node;
    Token target;
    bool read = false;
  };

  struct PendingReduction {
    Result result;
    /// How many reductions must run before it, one after the other.
    int level = 0;
  };

  [[nodiscard]] Names field_names() const;
  Scope constant_scope(const std::string& what);
  Scope field_scope(const std::string& what, const std::string& place, const std::vector<VersionId>& versions,
                    Precision type);
  VersionId new_version(int field, double time);
  NodeId load(VersionId version);
  NodeId load_previous(const Expr& name);
  NodeId pinned(int field, NodeId value, NodeId kept, double time);
  void check_reads(const Lowering& lowering, NodeId root, Span span) const;
  void check_was_read(const Local& local) const;
  void assign_local(std::map<std::string, Local>& locals, const Token& target, NodeId value) const;
  NodeId reduce(Reduction kind, NodeId operand);
  void finish_start(int field, Level level, NodeId value);

  Setting setting_;
  Program program_;
  std::vector<VersionId> current_;
  std::vector<bool> previous_started_;
  std::vector<PendingReduction> reductions_;
};

}  // namespace halocline
