#pragma once

#include "plot/panel.hpp"

namespace halocline::plot {

/// An array of `probes.h5`.
struct Probe {
  /// The points are its x, and time is its y.
  Section samples;
  Section times;
  /// Of the points, by the name of the axis.
  std::vector<std::pair<std::string, std::vector<double>>> coordinates;

  [[nodiscard]] Index points() const { return samples.box().hi[0]; }
};

/// Nothing if the array is no probe.
std::optional<Probe> as_probe(const ArrayFile& file, const ArrayInfo& array);

// These throw `InputError`.

/// Curves over time, or a gather if the request is for one and the probe has several points.
Panel probe_panel(const Probe& probe, const Request& request);
/// The samples as an image, with position across and time down.
Panel gather_panel(const Probe& probe, const Request& request);

}  // namespace halocline::plot
