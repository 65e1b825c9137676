#pragma once

#include "convolve/chunk_plan.hpp"
#include "io/formats/volume_writer.hpp"

namespace halocline {

/// Takes an array from its file through a recipe. That is one trip, unless the recipe needs complete arrays
/// on the way and a volume does not fit in a rank's memory. Those then wait in hidden files.
class Journey {
 public:
  /// Collective. It plans, and throws `SharedError`. All that it is given must outlive it.
  Journey(const Recipe& recipe, const Section& input, Machine& machine, filter::Kernels& kernels,
          double memory);

  [[nodiscard]] Index trips() const { return std::ssize(trips_); }
  /// Of the last trip.
  [[nodiscard]] Offset chunk() const { return plans_.back().chunk; }
  [[nodiscard]] double excess_bytes() const;

  /// Collective. The hidden files lie beside `output`. Returns false, having stopped early, if an FFT met a
  /// NaN or an infinity. `progressed` is given the share of this rank's work that is done.
  bool go(const fs::path& output, VolumeWriter& writer, const std::function<void(double)>& progressed);

 private:
  void plan(std::vector<Trip> trips, const Budget& budget);

  const Section& input_;
  Machine& machine_;
  filter::Kernels& kernels_;
  std::vector<Trip> trips_;
  std::vector<ChunkPlan> plans_;
};

}  // namespace halocline
