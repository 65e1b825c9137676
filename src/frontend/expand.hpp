// Writes out functions, loops and arrays, so that lowering sees only single values.
#pragma once

#include <map>
#include <set>

#include "frontend/symbolic.hpp"
#include "ir/grid.hpp"

namespace halocline {

struct CaseFunction {
  Names arguments;
  std::vector<Statement> body;
  Describe describe;
};

/// What a case gives its expressions to expand with.
struct Definitions {
  std::map<std::string, CaseFunction> functions;
  /// Constant arrays, and the fields and derived values that have components. Their items are numbers and
  /// names.
  std::map<std::string, Symbolic> arrays;
  /// The parameters, fields and derived values that are single.
  std::set<std::string> names;
  std::set<std::string> tables;
  /// Those of kernels and diagnostics, which a local may have too.
  std::set<std::string> other_names;
  /// Of the fields that are staggered.
  std::map<std::string, Stagger> staggers;
  std::function<std::optional<double>(const Expr& name)> parameter;
  /// 0 if the grid takes its axes from a file.
  int dims = 0;
  /// The values that the case has made so far.
  std::size_t spent = 0;
};

/// The names that hold within one call of a function, or else at the top of a text.
struct Frame {
  std::map<std::string, Symbolic> indices;
  std::map<std::string, Symbolic> locals;
  std::shared_ptr<const CallSite> call;
};

/// Text that has no function, loop or array comes out as it went in. Throws `ExpressionError` and `TooLarge`.
class Expander {
 public:
  explicit Expander(Definitions& definitions) : definitions_(definitions) {}

  Symbolic value(const Expr& expr);

  // In expand_statements.cpp.
  std::vector<Statement> model(const std::vector<Statement>& statements);

 private:
  /// A target of an assignment, with its indices worked out.
  struct Place {
    Token name;
    std::vector<std::pair<Expr, Span>> indices;
  };
  using Assignments = std::vector<std::pair<Place, Symbolic>>;

  /// A rate sees the locals that are assigned below it, so it is expanded last.
  struct WaitingRate {
    const Statement* line;
    Frame frame;
    std::size_t position;
  };

  [[nodiscard]] Span here(const Span& span) const { return {span.begin, span.end, frame_.call}; }
  void spend(std::size_t values);
  Symbolic copy_of(const Symbolic& value, const Span* used_at);
  Symbolic name(const Expr& expr);
  [[nodiscard]] Symbolic axes(const Span& span) const;
  Expr single(const Expr& expr) { return single_of(value(expr), here(expr.span)); }
  std::vector<Symbolic> values(std::span<const Expr> all);
  Symbolic operation(const Expr& expr, std::vector<Symbolic> operands);
  Symbolic comprehension(const Expr& expr);
  Symbolic subscript(const Expr& expr);
  Symbolic entry_for(const Symbolic& base, const Expr& entry);
  [[nodiscard]] std::size_t item_number(const Symbolic& array, const Expr& index, const Span& span,
                                        bool may_grow) const;
  [[nodiscard]] Index whole_number(const Expr& expr, const std::string& what) const;
  Symbolic items_of(const Expr& loop);
  void each_round(std::span<const Expr> loops, const std::function<void()>& round);

  // In expand_calls.cpp.
  Symbolic call(const Expr& expr);
  Symbolic written_out(const Expr& expr, const CaseFunction& function);
  Symbolic choice(const Expr& expr);
  Symbolic folded(const Expr& expr, Symbolic array);
  Symbolic vector_calculus(const Expr& expr);
  Symbolic of_axis(const Expr& expr);
  [[nodiscard]] std::optional<double> offset_for(const Expr& operand, int axis, bool is_curl) const;

  // In expand_statements.cpp.
  Symbolic results(const std::vector<Statement>& body);
  void run(const Statement& statement);
  void write(const std::vector<Statement>& statements, std::vector<Statement>& out, bool is_repeated);
  void add_locals_for(const Statement& statement, const Frame& from, Frame& to);
  Statement flattened(const Statement& assignment);
  Statement solve(const Statement& statement);
  Assignments assignments(const Statement& statement);
  Place place(const Statement& statement, std::size_t target);
  Symbolic& local_at(const Place& place, std::string& name);
  Symbolic targets_at(const Place& place, const Symbolic& value);

  Definitions& definitions_;
  Frame frame_;
  int nesting_ = 0;
  int open_loops_ = 0;
  std::size_t statements_ = 0;
  std::vector<WaitingRate> rates_;
};

}  // namespace halocline
