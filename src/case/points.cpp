#include "case/points.hpp"

#include <fmt/format.h>

#include "case/traces.hpp"
#include "ir/limits.hpp"

namespace halocline {
namespace {

/// Whether a heading is "x", "X", "x (m)" or the like.
bool names_axis(const std::string& header, int axis) {
  const char letter = axis_names[axis][0];
  return !header.empty() && std::tolower(static_cast<unsigned char>(header[0])) == letter &&
         (header.size() == 1 || std::isalnum(static_cast<unsigned char>(header[1])) == 0);
}

/// The line above the rows that names the axes; none if the columns go by their order.
Names headers_for_points(const NumberTable& table, int dims) {
  const auto names_all = [&](const Names& headers) {
    for (int axis = 0; axis < dims; ++axis) {
      if (std::ranges::none_of(headers, [&](const std::string& header) { return names_axis(header, axis); }))
        return false;
    }
    return true;
  };
  // A comment such as "# z x" must not be ignored. One that misplaces no axis, as "# x z" in 2-D, goes by the
  // order.
  const auto misplaces_one = [&](const Names& headers) {
    for (int place = 0; place < std::ssize(headers); ++place) {
      for (int axis = 0; axis < dims; ++axis) {
        if (axis != place && names_axis(headers[place], axis)) return true;
      }
    }
    return false;
  };
  if (names_all(table.headers)) return table.headers;
  auto found = std::ranges::find_if(table.other_headers, names_all);
  if (found == table.other_headers.end()) found = std::ranges::find_if(table.other_headers, misplaces_one);
  return found == table.other_headers.end() ? table.headers : *found;
}

void check_probe_name(const Entry& probes, const Entry& probe) {
  if (!is_identifier(probe.key()))
    probe.fail("a probe's name is ASCII letters, digits and underscores, and starts with no digit");
  for (const char* suffix : {"_time", "_x", "_y", "_z"}) {
    if (const Entry other = probes[probe.key() + suffix]) {
      other.fail(fmt::format(
          "probes.h5 keeps the times and positions of '{}' under such names; choose another", probe.key()));
    }
  }
}

FieldId field_of_source(const Entry& source, const Program& program) {
  source.allow_keys({"field", "at", "value", "traces"});
  const std::string name = source["field"].string();
  if (const auto field = program.find_field(name)) return *field;
  source["field"].fail(fmt::format("unknown field '{}'{}", name, suggestion(name, program.field_names())));
}

}  // namespace

void PointEntries::count(const Entry& at, double points) {
  if (points == 0) at.fail("there is no point here");
  counted_ += points;
  if (counted_ > limits::points)
    at.fail(fmt::format("sources and probes may have at most {} points together", limits::points));
}

std::vector<double> PointEntries::coordinates(const Entry& along) {
  std::vector<double> values;
  if (!along) along.fail("a point needs a coordinate on each axis of the grid");
  if (!along.is_table()) {
    for (const Entry& item : along.is_list() ? along.list() : std::vector{along})
      values.push_back(constants_.finite_number(item));
    return values;
  }
  along.allow_keys({"range", "count"});
  const Entry range = along["range"];
  if (range.list().size() != 2) range.fail("expected two ends, as in [0, 1]");
  const double first = constants_.finite_number(range.list()[0]);
  const double last = constants_.finite_number(range.list()[1]);
  const Index intervals = constants_.whole_number(along["count"], 1, limits::points) - 1;
  const double spacing = (last - first) / static_cast<double>(intervals);
  for (Index k = 0; k < intervals; ++k) values.push_back(first + static_cast<double>(k) * spacing);
  values.push_back(intervals == 0 ? first : last);
  return values;
}

std::vector<Position> PointEntries::lattice(const Entry& at, int dims) {
  if (!at.is_table())
    at.fail(
        "expected named coordinates, such as { x = 0.5, y = 0.25 }, a list of those, or { file = "
        "\"points.csv\" }");
  at.allow_keys(names_of_axes(dims));
  std::array<std::vector<double>, max_axes> along{{{0}, {0}, {0}}};
  for (int axis = 0; axis < dims; ++axis) along[axis] = coordinates(at[axis_names[axis]]);
  count(at, volume({std::ssize(along[0]), std::ssize(along[1]), std::ssize(along[2])}));
  std::vector<Position> points;
  for (const double z : along[2]) {
    for (const double y : along[1]) {
      for (const double x : along[0]) points.push_back({x, y, z});
    }
  }
  return points;
}

std::vector<Position> PointEntries::from_file(const Entry& at, int dims) {
  CaseFiles::allow_keys(at, {});
  const NumberTable& table = files_.table(at);
  const std::string file = files_.path(at).string();
  const Names headers = headers_for_points(table, dims);
  if (headers.empty() && table.columns() != dims) {
    at.fail(fmt::format("{} has {}, but needs one for each axis: {}", file,
                        counted(table.columns(), "column"), joined(names_of_axes(dims))));
  }
  count(at, static_cast<double>(table.rows()));
  std::vector<Position> points(table.rows());
  for (int axis = 0; axis < dims; ++axis) {
    Index column = axis;
    if (!headers.empty()) {
      const auto is_it = [&](const std::string& header) { return names_axis(header, axis); };
      if (std::ranges::count_if(headers, is_it) != 1) {
        at.fail(fmt::format("{} needs exactly one column named {}, but has: {:.200}", file, axis_names[axis],
                            joined(headers)));
      }
      column = std::ranges::find_if(headers, is_it) - headers.begin();
    }
    for (Index row = 0; row < table.rows(); ++row) points[row][axis] = table.at(row, column);
  }
  return points;
}

std::vector<Position> PointEntries::positions(const Entry& at, const Grid& grid, const std::string& owner) {
  std::vector<Position> points;
  if (at.is_table() && at["file"]) {
    points = from_file(at, grid.dims);
  } else {
    for (const Entry& item : at.is_list() ? at.list() : std::vector{at})
      std::ranges::copy(lattice(item, grid.dims), std::back_inserter(points));
  }
  if (points.empty()) at.fail("there is no point here");
  for (std::size_t k = 0; k < points.size(); ++k) {
    for (int axis = 0; axis < grid.dims; ++axis) {
      if (is_on_grid(grid, axis, points[k][axis])) continue;
      const auto [low, high] = extent(grid, axis);
      at.fail(fmt::format("{}{} is outside the grid: its {} is {}, but the grid reaches from {} to {}",
                          points.size() > 1 ? fmt::format("point {} of ", k + 1) : "", owner,
                          axis_names[axis], points[k][axis], low, high));
    }
  }
  return points;
}

const std::vector<Position>& PointEntries::source_positions(const Entry& source, const Grid& grid) {
  std::vector<Position>& points = source_positions_[source.path()];
  if (points.empty())
    points = positions(source["at"], grid, fmt::format("this source of '{}'", source["field"].string()));
  return points;
}

void PointEntries::add_traces(const Entry& sources, const Program& declared, ProgramBuilder& builder) {
  for (const Entry& source : sources.children()) {
    if (!source["traces"]) continue;
    const Stagger stagger = declared.fields[field_of_source(source, declared)].stagger;
    const std::vector<Position>& points = source_positions(source, declared.grid);
    add_trace_table(source, surroundings(declared.grid, stagger, points, Overhang::ToLastCell), builder,
                    constants_, files_);
  }
}

Names PointEntries::add_sources(const Entry& sources, ProgramBuilder& builder) {
  Names warnings;
  for (const Entry& source : sources.children()) {
    const FieldId field = field_of_source(source, builder.so_far());
    const std::vector<Position>& points = source_positions(source, builder.so_far().grid);
    const Entry value = source["value"];
    const Expr increment = !value && source["traces"] ? Expr{.number = 1} : value.expression();
    value.locating([&] { builder.add_source(field, points, increment); });
    for (const std::string& warning : builder.take_warnings()) warnings.push_back(source.located(warning));
  }
  return warnings;
}

void PointEntries::add_probes(const Entry& probes, ProgramBuilder& builder) {
  for (const Entry& probe : probes.entries()) {
    check_probe_name(probes, probe);
    if (!probe.is_table()) probe.fail("a probe has a table of its own, such as [probes.line]");
    probe.allow_keys({"value", "at", "every"});
    std::vector<Position> points =
        positions(probe["at"], builder.so_far().grid, fmt::format("the probe '{}'", probe.key()));
    const Index every = probe["every"] ? constants_.whole_number(probe["every"], 1, limits::steps) : 1;
    const Entry value = probe["value"];
    value.locating([&] { builder.add_probe(probe.key(), std::move(points), value.expression(), every); });
  }
}

}  // namespace halocline
