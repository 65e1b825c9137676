#pragma once

#include <optional>

#include "device/gpu.hpp"
#include "kernels/filters/operation.hpp"
#include "kernels/tile_request.hpp"

namespace halocline::filter {

/// How kernels/cuda/device/window.cuh runs some fused operations. It does not depend on the array's shape.
struct WindowPlan {
  /// One of the skeleton's windows. The default has just the cell, and no weight.
  struct Part {
    Offset size{1, 1, 1};
    /// For each tap, '1' if it counts and '0' if not.
    std::string mask = "1";
    Index first_weight = 0;

    bool operator==(const Part&) const = default;
  };

  Precision precision = Precision::F32;
  /// For x, y and z, the axis of the merged array, or `Merged::none`. The axes before those are volumes.
  std::array<int, max_axes> axes{Merged::none, Merged::none, Merged::none};
  Part down;
  Part main;
  Part deep;
  /// Of all parts together.
  Box window{{}, {1, 1, 1}};
  /// Those of each part, in the order in which the skeleton uses them.
  std::vector<double> weights;
  Kind kind = Kind::Sum;
  Index rank = 0;
  Finish finish = Finish::Keep;
  /// Its cells, rows, columns, bands and prefetch.
  TileShape shape;
  /// The most planes of results that a block gives.
  Index longest_chunk = Index{1} << 20U;

  [[nodiscard]] int threads() const { return shape.columns * shape.bands; }
  [[nodiscard]] Offset tile() const {
    return {Index{shape.columns} * shape.cells, Index{shape.bands} * shape.rows, 1};
  }
  [[nodiscard]] Index shared_bytes() const;
  /// Weights are an argument, unless they would overflow the 2 KiB of the constants' cache. They then become
  /// parts of the instructions.
  [[nodiscard]] bool has_fixed_weights() const;
  /// Whether one kernel serves both. This is far quicker than comparing their code.
  [[nodiscard]] bool has_kernel_of(const WindowPlan& other) const;
};

/// Nothing if the skeleton cannot run these. What `wanted` leaves at 0 is chosen.
std::optional<WindowPlan> plan_window(const Merged& merged, Precision precision, const GpuLimits& limits,
                                      const TileShape& wanted);

/// The `Plan` and a kernel called `window`, to follow the skeleton.
std::string window_code(const WindowPlan& plan);

}  // namespace halocline::filter
