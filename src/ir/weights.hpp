#pragma once

#include "ir/program.hpp"

namespace halocline {

/// The weight of each offset in a box. The result at a cell is the weighted sum of the values at those
/// offsets.
struct Weights {
  Box box{{}, {1, 1, 1}};
  /// In C order.
  std::vector<double> values{1};

  [[nodiscard]] double at(Offset offset) const;
  [[nodiscard]] double sum() const;
  /// Those that are not 0.
  [[nodiscard]] Index taps() const;
};

/// A kernel as scipy.ndimage places it for `correlate` or for `convolve`.
Weights correlation(Offset size, std::vector<double> values, Offset origin = {});
Weights convolution(Offset size, std::vector<double> values, Offset origin = {});

/// The same as `correlation`, along one axis.
Weights along_axis(int axis, std::vector<double> values, Index origin = 0);

/// What two kernels on different axes make together.
Weights outer_product(const Weights& a, const Weights& b);

/// As in scipy.ndimage: cut at `truncate` sigmas, and then normalised.
Index gaussian_radius(double sigma, double truncate);
std::vector<double> gaussian(double sigma, double truncate);

/// A chain of fused multiply-adds in C order. A weight of 0 is left out, so it passes no NaN on. With a
/// `name`, the weights are parameters.
NodeId weighted_sum(Graph& graph, NodeId value, const Weights& weights, const std::string& name = "");

/// Such a chain over one version. Back ends run it from a table, with the same roundings.
struct WeightedSum {
  struct Tap {
    Offset offset;
    double weight = 1;
  };

  VersionId version = no_version;
  std::vector<Tap> taps;
  /// The smallest around the taps.
  Box box;
  /// Some weight is a parameter, so generated code may not hold the weights.
  bool is_parametric = false;

  [[nodiscard]] std::vector<double> weights() const;
};

/// With more taps than this, a sum gets a stage of its own and is not written out as code.
inline constexpr std::size_t longest_inline_sum = 96;

/// If the stage stores such a sum and does nothing else.
std::optional<WeightedSum> as_weighted_sum(const Graph& graph, const Stage& stage);

/// The sums that `roots` depend on and that are too long to write out, by their last nodes.
std::vector<std::pair<NodeId, WeightedSum>> long_sums(const Graph& graph, const std::vector<NodeId>& roots);

}  // namespace halocline
