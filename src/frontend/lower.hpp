#pragma once

#include <functional>
#include <map>

#include "frontend/syntax.hpp"
#include "frontend/table.hpp"
#include "ir/program.hpp"
#include "ir/weights.hpp"
#include "support/text.hpp"

namespace halocline {

enum class Noise : std::uint8_t { Uniform, Normal };

/// An entry of `[kernels]`.
struct KernelArray {
  Offset size;
  /// None if there are too many for a direct sum.
  std::vector<double> values;
  /// They depend on parameters.
  bool is_parametric = false;
  /// If it is to run as passes, its factor along each axis from x on.
  std::vector<std::vector<double>> factors;
};

/// One factor of a kernel, in its place.
struct KernelLine {
  int axis = 0;
  Weights weights;
  /// Of its weights, if they are parameters.
  std::string name;
};

/// A call of `convolve` or `correlate` that is to run as passes.
struct SeparableSum {
  NodeId operand = no_node;
  /// Such as "convolve(..., g)". Sums with the same name and operand are the same.
  std::string name;
  /// One for each axis, from x on.
  std::vector<KernelLine> lines;
};

/// What an expression may use, and what its names mean. An empty function forbids that feature.
struct Scope {
  /// For messages: "a boundary value".
  std::string what;
  /// The meaning of a name that the case defines, or of `dt`, `dx`, `nx` and their like.
  std::function<std::optional<NodeId>(const Expr& name)> lookup;
  /// Candidates for a misspelt name.
  std::function<Names()> names;
  /// `name[t-1]`.
  std::function<NodeId(const Expr& name)> previous;
  std::function<NodeId(Reduction, NodeId operand)> reduce;
  /// A new call of `random()` or `normal()`.
  std::function<NodeId(Noise)> noise;
  /// `iterations(p)` or `residual(p)`.
  std::function<NodeId(const Expr& call)> solver_outcome;
  /// The result of a separable sum, or why passes cannot give it.
  std::function<std::variant<NodeId, std::string>(SeparableSum)> in_passes;
  /// The time at a step, where that is not its number times `dt`.
  std::function<NodeId(NodeId step)> time_at;
  /// Where the fields that a node reads put it.
  std::function<Stagger(NodeId)> stagger_of;
  // These three forbid nothing by being empty. They are told of each use, to warn of likely mistakes.
  std::function<void(NodeId operand, NodeId result, int axis, bool above)> on_half_derivative;
  std::function<void(NodeId conductivity)> on_div_grad;
  std::function<void(const std::string& table, NodeId argument)> on_table;
  const std::map<std::string, Table>* tables = nullptr;
  const std::map<std::string, KernelArray>* kernels = nullptr;

  bool has_time = false;
  /// What `t` and `step` are ahead of the step's start, in steps.
  double time_ahead = 0;
  double step_ahead = 0;
  /// Coordinates, offsets and derivatives.
  bool has_cells = false;
  /// Coordinates are those of this face.
  std::optional<Side> face;
  /// A product written directly in a sum is added without being rounded first.
  bool fuses = false;
  int order = 2;
};

/// Whether the language keeps `name` for itself.
bool is_reserved(std::string_view name);

/// The axis of this name.
std::optional<int> axis_of(std::string_view name);

/// The built-in functions whose names no table or function of a case may have.
Names function_names();
/// The same, and those that yield to a table or a function of the case.
Names all_function_names();

/// Turns expressions into nodes. Throws `ExpressionError`.
class Lowering {
 public:
  Lowering(Graph& graph, const Grid& grid, Scope scope)
      : graph_(graph), grid_(grid), scope_(std::move(scope)) {}

  NodeId lower(const Expr& expr);

  /// Shared values are lowered anew from here on, since their names may mean something else.
  void forget_shared() { shared_.clear(); }

  /// Where in the text a read at an offset came from.
  [[nodiscard]] std::optional<Span> origin(NodeId load) const;

 private:
  /// A value that remembers its factors, if it was written as a product.
  struct Term {
    NodeId node = no_node;
    NodeId left = no_node;
    NodeId right = no_node;
  };

  /// `x + 2` as a subscript or as a direction.
  struct Displacement {
    std::string axis;
    double distance = 0;
  };

  Term term(const Expr& expr);
  Term shared(const Expr& expr);
  Term chain(const Expr& expr);
  Term combine(const std::string& symbol, Term a, Term b);
  NodeId add(Term a, Term b, bool subtract);
  NodeId power(NodeId base, NodeId exponent);
  NodeId comparisons(const Expr& expr);
  NodeId name(const Expr& expr);
  NodeId time(const Expr& expr);
  NodeId position(const Expr& expr, int axis, bool as_index);
  NodeId subscript(const Expr& expr);
  NodeId on_faces(NodeId value, const std::array<double, max_axes>& halves, const Span& span);
  Displacement displacement(const Expr& expr);
  double constant(const Expr& expr, std::string_view role);
  [[nodiscard]] int axis_named(const std::string& name, const Span& span) const;
  void require(bool allowed, const Expr& expr, std::string_view feature) const;

  // In lower_calls.cpp.
  NodeId call(const Expr& expr);
  NodeId reduction(const Expr& expr);
  NodeId derivative(const Expr& expr);
  NodeId div_grad(const Expr& expr, NodeId conductivity);
  NodeId filtered(const Expr& expr);
  NodeId ricker(NodeId time, NodeId frequency);
  NodeId table_call(const Expr& expr, const Table& table);
  [[noreturn]] void refuse_call(const Expr& expr) const;

  Graph& graph_;
  const Grid& grid_;
  Scope scope_;
  std::map<NodeId, Span> origins_;
  std::map<std::shared_ptr<const Expr>, Term> shared_;
};

}  // namespace halocline
