#pragma once

#include <map>

#include "core/precision.hpp"
#include "kernels/filters/host_rows.hpp"
#include "kernels/filters/operation.hpp"

namespace halocline::filter {

/// What a CPU's row kernels need of an operation.
template <class Real>
struct RowPlan {
  explicit RowPlan(const Operation& operation)
      : kind(operation.kind),
        rank(static_cast<int>(operation.rank)),
        taps(operation, precision_of<Real>),
        weights(taps.weights.begin(), taps.weights.end()),
        axis(operation.window.axes()[0]) {
    if (kind == Kind::Rank && std::ssize(weights) <= most_exchanged)
      network = selection_network(static_cast<int>(weights.size()), rank);
    if (kind == Kind::Sum && axis + 1 < std::ssize(operation.modes))
      share(pitches_of(operation.window.size)[axis]);
  }

  [[nodiscard]] RowWork<Real> work() const {
    return {kind, static_cast<int>(weights.size()), weights.data(), taps.pairing,
            rank, static_cast<int>(network.size()), network.data()};
  }

  Kind kind;
  int rank;
  TapList taps;
  std::vector<Real> weights;
  std::vector<Exchange> network;
  /// The first axis that the window reaches along. Unless that is the rows' own, the sums of neighbouring
  /// rows along it share their reads.
  int axis;
  std::vector<SharedTap<Real>> shared;
  /// The places of the `shared` taps, in a window that is longer by those rows.
  std::vector<Index> shared_places;

 private:
  void share(Index pitch) {
    std::map<Index, SharedTap<Real>> all;
    for (std::size_t k = 0; k < weights.size(); ++k) {
      for (unsigned row = 0; row < rows_together; ++row) {
        SharedTap<Real>& tap = all[taps.places[k] + row * pitch];
        tap.weights[row] = weights[k];
        tap.rows |= 1U << row;
      }
    }
    for (const auto& [place, tap] : all) {
      shared_places.push_back(place);
      shared.push_back(tap);
    }
  }
};

}  // namespace halocline::filter
