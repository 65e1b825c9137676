#include "kernels/filters/window_plan.hpp"

#include <fmt/format.h>

#include <cmath>

#include "kernels/cell_code.hpp"

namespace halocline::filter {
namespace {

/// Where a tile's planes lie in shared memory, in cells.
struct SharedPlanes {
  explicit SharedPlanes(const WindowPlan& plan)
      : wide(cells_in_piece(plan.precision)),
        left(round_up(-plan.window.lo[0], wide)),
        pitch(round_up(left + plan.tile()[0] + plan.window.hi[0] - 1, wide)),
        height(plan.tile()[1] + plan.window.size()[1] - 1),
        slots(plan.shape.prefetch + (plan.kind == Kind::Rank ? plan.window.size()[2] : 1)),
        cells(slots * pitch * height + (plan.down.size[1] > 1 ? 2 * plan.tile()[1] * pitch : 0)),
        strips(plan.threads() / (pitch / wide)) {}

  Index wide;
  Index left;
  Index pitch;
  Index height;
  Index slots;
  Index cells;
  /// How many the threads can cut a plane into for the window along y, with a thread for each wide word.
  Index strips;
};

/// Which merged axes are x, y and z. Lines must come in the order y, x, z.
bool place_axes(const Merged& merged, WindowPlan& plan) {
  const std::vector<int>& owners = merged.owners;
  const int last = static_cast<int>(owners.size()) - 1;
  const int first = owners[0] == Merged::none ? 1 : 0;
  const int before = first == 1 ? 0 : Merged::none;
  if (last < first || last - first >= max_axes) return false;
  if (last == first) {
    plan.axes = {last, Merged::none, before};
  } else if (last - first == 2) {
    plan.axes = {last, first + 1, first};
  } else if (owners[first] < owners[last]) {
    plan.axes = {last, first, before};
  } else {
    plan.axes = {last, Merged::none, first};
  }
  std::vector<int> order;
  for (const int axis : {plan.axes[1], plan.axes[0], plan.axes[2]}) {
    if (axis != Merged::none && owners[axis] != Merged::none) order.push_back(owners[axis]);
  }
  return std::ranges::is_sorted(order);
}

bool add_part(const Operation& operation, bool is_alone, WindowPlan& plan) {
  WindowPlan::Part part{.mask = std::string(operation.window.weights->size(), '0'),
                        .first_weight = std::ssize(plan.weights)};
  for (const int place : TapList(operation, plan.precision).places) part.mask[place] = '1';
  for (int slot = 0; slot < max_axes; ++slot) {
    const int axis = plan.axes[slot];
    if (axis == Merged::none || operation.window.size[axis] == 1) continue;
    part.size[slot] = operation.window.size[axis];
    plan.window = with_range(plan.window, slot, operation.window.first[axis],
                             operation.window.first[axis] + part.size[slot]);
  }
  const Index in_plane = part.size[0] * part.size[1];
  for (Index tap = 0; tap < in_plane && plan.kind == Kind::Sum; ++tap) {
    for (Index z = part.size[2] - 1; z >= 0; --z)
      plan.weights.push_back((*operation.window.weights)[z * in_plane + tap]);
  }
  WindowPlan::Part& beside_x = part.size[1] > 1 ? plan.down : plan.deep;
  (is_alone || part.size[0] > 1 ? plan.main : beside_x) = part;
  return part.mask.find('1') != std::string::npos && operation.kind == plan.kind &&
         operation.ending.bits == 0;
}

/// The largest patch whose values fit in registers, and whose code fits in the instruction cache.
bool choose_patch(WindowPlan& plan, bool is_flat) {
  constexpr Index most_registers = 140;
  constexpr Index most_instructions = 2048;
  constexpr Index most_exchanges = 800;
  const Index words = bytes_of(plan.precision) / 4;
  const Index taps = std::ssize(plan.main.mask);
  const Index ranked = std::ranges::count(plan.main.mask, '1');
  if (plan.kind == Kind::Rank && ranked > most_exchanged) return false;
  for (const auto& [cells, rows] : {std::pair{4, 2}, {4, 1}, {2, 1}, {1, 1}}) {
    const Index patch = Index{cells} * rows;
    const Index held = plan.kind == Kind::Rank ? ranked + (cells - 1) * taps / plan.main.size[0]
                                               : patch * plan.window.size()[2];
    const bool is_short = plan.kind == Kind::Rank
                              ? patch == 1 || patch * ranked * ranked / 4 <= most_exchanges
                              : patch * taps <= most_instructions;
    if ((is_flat && rows > 1) || cells > cells_in_piece(plan.precision) || held * words > most_registers ||
        !is_short)
      continue;
    plan.shape.cells = cells;
    plan.shape.rows = rows;
    return true;
  }
  return false;
}

/// From timings on Hopper.
void choose_block(WindowPlan& plan, bool is_flat, const GpuLimits& limits) {
  TileShape& shape = plan.shape;
  const Offset size = plan.main.size;
  // Such a window is bound by memory, which is fastest when the running blocks are all near one plane.
  const bool is_small = plan.kind != Kind::Rank && size[0] > 1 && size[2] > 1 && std::ranges::max(size) <= 3;
  if (is_small) plan.longest_chunk = is_flat ? 8 : 16;
  if (is_flat) {
    const int usual = std::ssize(plan.main.mask) > 49 ? 64 : 128;
    shape = {.cells = shape.cells, .rows = 1, .prefetch = 4, .columns = is_small ? 256 : usual, .bands = 1};
  } else if (is_small && limits.multiprocessor_bandwidth() > 33e9) {
    // With memory as fast as an H200's, the instructions that start a block count for more.
    shape = {.cells = shape.cells, .rows = shape.rows, .prefetch = 2, .columns = 32, .bands = 8};
    plan.longest_chunk = 32;
  } else if (is_small) {
    shape = {.cells = shape.cells, .rows = 1, .prefetch = 3, .columns = 32, .bands = 16};
  } else {
    shape.prefetch = 2;
    shape.columns = std::min(32, 64 / shape.cells);
    shape.bands = 256 / shape.columns;
  }
}

std::string part_code(std::string_view name, const WindowPlan::Part& part) {
  return fmt::format(
      R"(  struct {} {{
    static constexpr int size_x = {}, size_y = {}, size_z = {}, at = {};
    static HC_INLINE bool has(int tap) {{ return {}; }}
  }};
)",
      name, part.size[0], part.size[1], part.size[2], part.first_weight,
      part.mask.find('0') == std::string::npos ? "true" : fmt::format("\"{}\"[tap] == '1'", part.mask));
}

std::string fixed_weights_code(const WindowPlan& plan) {
  if (!plan.has_fixed_weights()) return "";
  std::string list;
  for (const double weight : plan.weights)
    list += fmt::format("{}({:a}), ", type_name(plan.precision), weight);
  return fmt::format("static __device__ const Weights weights = {{{{{}}}}};\n", list);
}

std::string selection_code(const WindowPlan& plan) {
  if (plan.kind != Kind::Rank) return "    return 0;\n";
  std::string code;
  int count = 0;
  for (std::size_t tap = 0; tap < plan.main.mask.size(); ++tap) {
    if (plan.main.mask[tap] == '1') code += fmt::format("    Real v{} = read({});\n", count++, tap);
  }
  for (const auto& [low, high] : selection_network(count, static_cast<int>(plan.rank)))
    code += fmt::format("    cuda::exchange(v{}, v{});\n", low, high);
  return code + fmt::format("    return v{};\n", plan.rank);
}

}  // namespace

Index WindowPlan::shared_bytes() const {
  const SharedPlanes planes(*this);
  const Index ghosts = (planes.pitch - tile()[0]) * planes.height;
  return planes.cells * bytes_of(precision) +
         (2 * ghosts + planes.pitch + planes.height) * Index{sizeof(Index)};
}

bool WindowPlan::has_fixed_weights() const {
  constexpr Index most_bytes = 1200;
  return std::ssize(weights) * bytes_of(precision) > most_bytes;
}

bool WindowPlan::has_kernel_of(const WindowPlan& other) const {
  const auto traits = [](const WindowPlan& plan) {
    return std::tie(plan.precision, plan.kind, plan.rank, plan.finish, plan.window, plan.shape, plan.down,
                    plan.main, plan.deep);
  };
  return traits(*this) == traits(other) && (!has_fixed_weights() || weights == other.weights);
}

std::optional<WindowPlan> plan_window(const Merged& merged, Precision precision, const GpuLimits& limits,
                                      const TileShape& wanted) {
  constexpr Index most_taps = 1024;
  const Operation& last = merged.operations.back();
  const bool is_alone = merged.operations.size() == 1;
  WindowPlan plan{.precision = precision, .kind = last.kind, .rank = last.rank, .finish = last.ending.finish};
  const bool has_kernel =
      plan.kind != Kind::Copy && plan.kind != Kind::PlainSum && plan.kind != Kind::PlainLine;
  if (!has_kernel || std::ssize(*last.window.weights) > most_taps || !place_axes(merged, plan))
    return std::nullopt;
  for (const Operation& operation : merged.operations) {
    if (!add_part(operation, is_alone, plan)) return std::nullopt;
    if (&operation != &last && operation.ending.finish != Finish::Keep) return std::nullopt;
  }
  const bool is_flat = plan.axes[1] == Merged::none;
  // One that is not finite could not be written as code.
  if (!std::ranges::all_of(plan.weights, [](double weight) { return std::abs(weight) < 1e38; }))
    return std::nullopt;
  if (!choose_patch(plan, is_flat)) return std::nullopt;
  if (wanted.cells > 0) plan.shape.cells = wanted.cells;
  if (wanted.rows > 0 && !is_flat) plan.shape.rows = wanted.rows;
  choose_block(plan, is_flat, limits);
  if (wanted.columns > 0) plan.shape.columns = wanted.columns;
  if (wanted.bands > 0 && !is_flat) plan.shape.bands = wanted.bands;
  if (wanted.prefetch > 0) plan.shape.prefetch = wanted.prefetch;
  const SharedPlanes planes(plan);
  if (plan.shared_bytes() > limits.shared_bytes || plan.tile()[0] % planes.wide != 0 ||
      (plan.down.size[1] > 1 && planes.strips == 0))
    return std::nullopt;
  return plan;
}

std::string window_code(const WindowPlan& plan) {
  const SharedPlanes planes(plan);
  const TileShape& shape = plan.shape;
  const std::string fixed = fixed_weights_code(plan);
  return fmt::format(
      R"(struct Plan {{
  using Real = {real};
  static constexpr auto kind = filter::Kind({});
  static constexpr auto finish = filter::Finish({});
  static constexpr int cells = {}, rows = {}, columns = {}, bands = {}, ahead = {}, strip = {};
  static constexpr int first_x = {}, left = {}, pitch = {}, height = {}, slots = {}, shared_cells = {};
{}{}{}  template <class Read>
  static HC_INLINE Real select(const Read& read) {{
{}  }}
}};

struct alignas(16) Weights {{
  {real} at[{}];
}};
{}
extern "C" __global__ void __launch_bounds__({})
    window(const __grid_constant__ filter::WindowJob<{real}> job, const __grid_constant__ {}) {{
  cuda::WindowBlock<Plan, Weights>(job, weights).run();
}}
)",
      static_cast<int>(plan.kind), static_cast<int>(plan.finish), shape.cells, shape.rows, shape.columns,
      shape.bands, shape.prefetch, ceil_div(plan.tile()[1], std::max<Index>(planes.strips, 1)),
      plan.window.lo[0], planes.left, planes.pitch, planes.height, planes.slots, planes.cells,
      part_code("Down", plan.down), part_code("Main", plan.main), part_code("Deep", plan.deep),
      selection_code(plan), std::max<std::size_t>(plan.weights.size(), 1), fixed, plan.threads(),
      fixed.empty() ? "Weights weights" : "float unused", fmt::arg("real", type_name(plan.precision)));
}

}  // namespace halocline::filter
