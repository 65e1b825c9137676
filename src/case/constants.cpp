#include "case/constants.hpp"

#include <fmt/format.h>

#include <cmath>

#include "frontend/lower.hpp"
#include "ir/limits.hpp"

namespace halocline {

Constants::Constants(const Entry& root, ImpliedGrid implied, std::optional<double> other_dt)
    : implied_(std::move(implied)) {
  for (const Entry& parameter : root["parameters"].entries()) {
    definitions_[parameter.key()] = [this, parameter] { return value_of(parameter); };
  }
  definitions_["dt"] = [this, other_dt, dt = root["time"]["dt"]] {
    if (other_dt) return *other_dt;
    if (dt.is_table()) return dt["max"] ? positive_number(dt["max"]) : 1.0;
    return dt ? positive_number(dt) : 1.0;
  };
  if (root["time"]["dt"].is_table()) find_followers(root["parameters"]);
  define_grid(root["grid"]);
  for (const auto& [name, definition] : definitions_) {
    chain_.begin(name);
    resolve(name);
  }
  chain_ = {};
  find_parametric(root);
  if (const double cells = volume(grid_.domain.size); cells > limits::cells) {
    root["grid"].fail(
        fmt::format("{:.3g} cells pass the limit of {:.3g}; one f64 field would need {} of memory", cells,
                    limits::cells, format_bytes(8 * cells)));
  }
}

void Constants::find_followers(const Entry& parameters) {
  std::multimap<std::string, Entry> users;
  for (const Entry& parameter : parameters.entries()) {
    for (const std::string& word : parameter.words()) users.emplace(word, parameter);
  }
  std::map<std::string, Expr>& followers = following_dt_.emplace();
  for (Names waiting{"dt"}; !waiting.empty();) {
    const auto [first, end] = users.equal_range(waiting.back());
    waiting.pop_back();
    for (const auto& [word, user] : std::ranges::subrange(first, end)) {
      if (followers.emplace(user.key(), user.expression()).second) waiting.push_back(user.key());
    }
  }
}

void Constants::find_parametric(const Entry& root) {
  for (const Entry& parameter : root["parameters"].entries()) parametric_.insert(parameter.key());
  // Another size needs other kernels anyway, and as constants these may save divisions.
  const std::function<void(const Entry&)> fix = [&](const Entry& entry) {
    for (const std::string& name : entry.words()) {
      if (parametric_.erase(name) > 0) fix(root["parameters"][name]);
    }
  };
  for (int axis = 0; axis < grid_.dims; ++axis) {
    const Entry entry = root["grid"][axis_names[axis]];
    fix(entry.is_table() ? entry[grid_.axes[axis].points ? "points" : "cells"] : entry);
  }
  if (root["time"]["dt"]) parametric_.insert("dt");
  // A spacing may be defined through those of later axes.
  for (int turn = 0; turn < grid_.dims * grid_.dims; ++turn) {
    const int axis = turn % grid_.dims;
    const Entry entry = root["grid"][axis_names[axis]];
    grid_.axes[axis].is_parametric = is_parametric(entry);
    if (grid_.axes[axis].is_parametric) parametric_.insert("d" + entry.key());
  }
}

bool Constants::is_parametric(const Entry& entry) const {
  return std::ranges::any_of(entry.words(),
                             [&](const std::string& name) { return parametric_.contains(name); });
}

bool Constants::has_parametric_times(const Entry& series) const {
  const Entry spacing = series["spacing"];
  return is_parametric(series["origin"]) || (spacing ? is_parametric(spacing) : parametric_.contains("dt"));
}

void Constants::define_grid(const Entry& grid) {
  grid.allow_keys({"x", "y", "z", "boundary", "like"});
  grid_.dims = 0;
  for (int axis = 0; axis < max_axes; ++axis) {
    if (!grid[axis_names[axis]]) continue;
    if (grid_.dims++ != axis) grid[axis_names[axis]].fail("a grid's axes are x; x and y; or x, y and z");
  }
  if (grid_.dims == 0) grid_.dims = implied_.dims;
  if (grid_.dims == 0) grid.fail("give the grid's axes, such as x = 256, or an initial value from a file");
  for (int axis = 0; axis < grid_.dims; ++axis) {
    const Entry entry = grid[axis_names[axis]];
    if (entry.is_table()) entry.allow_keys({"cells", "points", "range", "spacing", "origin"});
    grid_.axes[axis].points = entry.is_table() && entry["points"];
    definitions_["n" + entry.key()] = [this, entry, axis] { return axis_length(entry, axis); };
    definitions_["d" + entry.key()] = [this, entry, axis] { return axis_spacing(entry, axis); };
  }
}

void Constants::resolve(const std::string& name) {
  if (values_.contains(name)) return;
  const double value = definitions_.at(name)();
  values_[name] = value;
}

double Constants::axis_length(const Entry& entry, int axis) {
  if (entry.is_table() && entry["cells"] && entry["points"]) entry.fail("give 'cells' or 'points', not both");
  const Entry count = entry.is_table() ? entry[grid_.axes[axis].points ? "points" : "cells"] : entry;
  if (!count && implied_.dims != grid_.dims) {
    entry.fail(fmt::format("give the number of 'cells' or of 'points'{}",
                           implied_.dims > grid_.dims
                               ? "; the input array has more axes than the grid, unless 'select' holds some"
                               : ""));
  }
  grid_.domain.size[axis] =
      count ? whole_number(count, 1, limits::axis_length) : implied_.length(*this, axis);
  return static_cast<double>(grid_.domain.size[axis]);
}

double Constants::axis_spacing(const Entry& entry, int axis) {
  const std::string length = "n" + entry.key();
  chain_.follow(entry, {.text = length}, [&] { resolve(length); });
  Axis& line = grid_.axes[axis];
  const double intervals = values_.at(length) - (line.points ? 1 : 0);
  const auto part = [&](std::string_view key) { return entry.is_table() ? entry[key] : Entry{}; };
  if (const Entry range = part("range")) {
    if (part("spacing") || part("origin")) entry.fail("give 'range', or 'spacing' and 'origin', not both");
    if (range.list().size() != 2) range.fail("expected two ends, as in [0, 1]");
    if (intervals == 0) range.fail("one point has no range; give 'origin' and 'spacing'");
    line.faces = {number(range.list()[0]), number(range.list()[1])};
    line.spacing = (line.faces[1] - line.faces[0]) / intervals;
    if (line.spacing <= 0) {
      range.fail(fmt::format("the range must rise, but it is [{}, {}]", line.faces[0], line.faces[1]));
    }
  } else {
    if (part("spacing")) {
      line.spacing = positive_number(part("spacing"));
    } else if (implied_.place) {
      implied_.place(*this, axis, grid_.domain.size[axis], line);
    }
    if (part("origin")) line.faces[0] = number(part("origin"));
    line.faces[1] = line.faces[0] + intervals * line.spacing;
  }
  if (!std::isfinite(line.faces[1] - line.faces[0])) entry.fail("the axis must have finite ends");
  return line.spacing;
}

double Constants::number(const Entry& entry) {
  if (!following_dt_) return value_of(entry);
  for (const Token& name : names_in(entry.expression())) {
    if (name.text == "dt" || following_dt_->contains(name.text))
      entry.fail_at(
          name.span,
          fmt::format("this must be fixed for the whole run, but '{}' changes, since the step adapts",
                      name.text));
  }
  return value_of(entry);
}

double Constants::value_of(const Entry& entry) {
  const Expr expr = entry.expression();
  for (const Token& name : names_in(expr)) {
    if (definitions_.contains(name.text)) chain_.follow(entry, name, [&] { resolve(name.text); });
  }
  Graph graph;
  Scope scope{.what = "a value that is fixed for the whole run"};
  scope.lookup = [&](const Expr& name) -> std::optional<NodeId> {
    if (!definitions_.contains(name.name)) return std::nullopt;
    return graph.constant(values_.at(name.name));
  };
  scope.names = [&] {
    Names names;
    for (const auto& [name, definition] : definitions_) names.push_back(name);
    return names;
  };
  const NodeId node = entry.locating([&] { return Lowering(graph, grid_, scope).lower(expr); });
  if (std::isnan(graph[node].value)) entry.fail_at(expr.span, "this is not a number (NaN)");
  return graph[node].value;
}

double Constants::finite_number(const Entry& entry) {
  const double value = number(entry);
  if (std::isinf(value)) entry.fail(fmt::format("expected a finite number, but it is {}", value));
  return value;
}

double Constants::positive_number(const Entry& entry) {
  const double value = number(entry);
  if (value <= 0 || std::isinf(value)) {
    entry.fail(fmt::format("expected a finite number above 0, but it is {}", value));
  }
  return value;
}

Index Constants::whole_number(const Entry& entry, Index least, Index most) {
  const double value = number(entry);
  const double whole = std::round(value);
  if (std::abs(value - whole) > 1e-15 * std::abs(whole) || whole < static_cast<double>(least)) {
    entry.fail(fmt::format("expected a whole number of at least {}, but it is {}", least, value));
  }
  if (whole > static_cast<double>(most)) entry.fail(fmt::format("{} passes the limit of {}", value, most));
  return static_cast<Index>(whole);
}

}  // namespace halocline
