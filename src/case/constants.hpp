#pragma once

#include <map>
#include <set>

#include "case/names.hpp"
#include "ir/grid.hpp"

namespace halocline {

class Constants;

/// What an input array says of the grid, for the sizes that the case leaves out.
struct ImpliedGrid {
  int dims = 0;
  std::function<Index(Constants&, int axis)> length;
  /// Under `like`, it sets the spacing and the low face of an axis of so many cells or points.
  std::function<void(Constants&, int axis, Index length, Axis& line)> place;
};

/// The parameters, `dt` and the grid, which may be defined through each other in any order.
class Constants {
 public:
  /// `other_dt` overrules the case's.
  Constants(const Entry& root, ImpliedGrid implied, std::optional<double> other_dt);

  [[nodiscard]] const std::map<std::string, double>& values() const { return values_; }
  /// The names that kernels get as arguments: `dt` if the case gives it, the parameters that the grid's size
  /// does not depend on, and the spacings that depend on those.
  [[nodiscard]] const std::set<std::string>& parametric() const { return parametric_; }
  /// Whether an entry, or any within it, mentions one of them.
  [[nodiscard]] bool is_parametric(const Entry& entry) const;
  /// The same for the `origin` and `spacing` of a table or of traces. The spacing is `dt` unless it is given.
  [[nodiscard]] bool has_parametric_times(const Entry& series) const;
  /// Where the step adapts: the parameters that depend on `dt`. Their `values` are those before step 0.
  [[nodiscard]] const std::optional<std::map<std::string, Expr>>& following_dt() const {
    return following_dt_;
  }
  /// No axis is periodic yet.
  [[nodiscard]] const Grid& grid() const { return grid_; }

  double number(const Entry& entry);
  double finite_number(const Entry& entry);
  double positive_number(const Entry& entry);
  Index whole_number(const Entry& entry, Index least, Index most);

 private:
  void define_grid(const Entry& grid);
  void find_parametric(const Entry& root);
  void find_followers(const Entry& parameters);
  /// As `number`, but the entry may depend on a step that adapts.
  double value_of(const Entry& entry);
  void resolve(const std::string& name);
  double axis_length(const Entry& entry, int axis);
  double axis_spacing(const Entry& entry, int axis);

  ImpliedGrid implied_;
  std::map<std::string, std::function<double()>> definitions_;
  std::map<std::string, double> values_;
  std::set<std::string> parametric_;
  std::optional<std::map<std::string, Expr>> following_dt_;
  DefinitionChain chain_;
  Grid grid_;
};

}  // namespace halocline
