#include "case/views.hpp"

#include <fmt/format.h>

#include "case/output_arrays.hpp"
#include "case/output_options.hpp"
#include "ir/limits.hpp"

namespace halocline {
namespace {

void check_view_name(const Entry& view) {
  constexpr std::size_t longest = 100;
  const std::string& name = view.key();
  if (!is_identifier(name) || name.size() > longest) {
    view.fail(fmt::format(
        "a view's name is up to {} ASCII letters, digits and underscores, and starts with no digit",
        longest));
  }
  const auto is_numbered = [&](std::string_view kind) {
    return name.starts_with(kind) && parse_integer(name.substr(kind.size()));
  };
  if (contains({"final", "probes", "trial"}, name) || is_numbered("snapshot_") || is_numbered("checkpoint_"))
    view.fail(fmt::format("a run writes {}.h5 for another purpose; choose another name", name));
}

double read_coordinate(const Entry& entry, const Grid& grid, int axis, Constants& constants) {
  const double coordinate = constants.finite_number(entry);
  if (is_on_grid(grid, axis, coordinate)) return coordinate;
  const auto [low, high] = extent(grid, axis);
  entry.fail(fmt::format("{} is outside the grid, whose {} reaches from {} to {}", coordinate,
                         axis_names[axis], low, high));
}

/// The first index, and the one after the last.
std::array<Index, 2> read_indices(const Entry& at, const Grid& grid, int axis, const Quantity& quantity,
                                  Constants& constants) {
  const bool staggered = quantity.stagger[axis];
  if (!at) return {0, grid.domain.size[axis]};
  if (at.is_table() || (at.is_list() && at.list().size() != 2))
    at.fail("expected a coordinate, for the nearest plane, or a range such as [0, 0.25]");
  if (!at.is_list()) {
    const Index nearest = nearest_index(grid, axis, staggered, read_coordinate(at, grid, axis, constants));
    return {nearest, nearest + 1};
  }
  const double low = read_coordinate(at.list()[0], grid, axis, constants);
  const double high = read_coordinate(at.list()[1], grid, axis, constants);
  if (low > high) at.fail("a range has its lower end first");
  const std::array indices = indices_between(grid, axis, staggered, low, high);
  if (indices[0] >= indices[1]) {
    at.fail(fmt::format(
        "'{}' has no value from {} to {}, since the spacing is {}; one number takes the nearest plane",
        quantity.name, low, high, grid.axes[axis].spacing));
  }
  return indices;
}

Lattice read_lattice(const Entry& view, const Grid& grid, const Quantity& quantity, Constants& constants) {
  Lattice lattice;
  for (int axis = 0; axis < grid.dims; ++axis) {
    const auto [first, end] = read_indices(view["at"][axis_names[axis]], grid, axis, quantity, constants);
    const Entry stride = view["stride"].is_table() ? view["stride"][axis_names[axis]] : view["stride"];
    lattice.first[axis] = first;
    if (stride)
      lattice.stride[axis] = std::min(constants.whole_number(stride, 1, limits::axis_length), end - first);
    lattice.count[axis] = ceil_div(end - first, lattice.stride[axis]);
  }
  return lattice;
}

View read_view(const Entry& root, const Entry& entry, ProgramBuilder& builder, Constants& constants) {
  if (!entry.is_table()) entry.fail("a view has a table of its own, such as [output.views.mid]");
  check_view_name(entry);
  entry.allow_keys({"fields", "at", "stride", "every", "average", "dtype"});
  const Program& program = builder.so_far();
  const Names axes = names_of_axes(program.grid.dims);
  entry["at"].allow_keys(axes);
  if (entry["stride"].is_table()) entry["stride"].allow_keys(axes);

  View view{.name = entry.key(), .averages = entry["average"] && entry["average"].boolean()};
  read_interval(entry["every"], constants, view.every, view.time);
  for (int axis = 0; axis < program.grid.dims; ++axis) {
    const Entry at = entry["at"][axis_names[axis]];
    view.is_plane[axis] = at && !at.is_list();
  }
  view.arrays = read_output_arrays(root, entry, view.averages, builder);
  if (view.arrays.empty()) entry["fields"].fail("a view needs a field or a derived value");
  for (const OutputArray& array : view.arrays)
    view.cells.push_back(read_lattice(entry, program.grid, program.quantities[array.quantity], constants));
  return view;
}

}  // namespace

std::vector<View> read_views(const Entry& root, ProgramBuilder& builder, Constants& constants) {
  const Entry entries = root["output"]["views"];
  if (entries.entries().size() > limits::views)
    entries.fail(fmt::format("a case may have at most {} views", limits::views));
  std::vector<View> views;
  for (const Entry& entry : entries.entries()) views.push_back(read_view(root, entry, builder, constants));
  return views;
}

}  // namespace halocline
