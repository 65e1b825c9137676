#pragma once

#include "convolve/recipe.hpp"
#include "io/formats/output/destination.hpp"
#include "io/formats/section.hpp"
#include "runtime/machine.hpp"

namespace halocline {

struct ConvolutionRequest {
  ArrayName input;
  Destination output;
  /// Other files that the output must not replace.
  std::vector<fs::path> also_read;
  bool overwrite = false;
  /// By default f32, or f64 where f32 cannot hold the input's type, or u8 after a threshold.
  std::optional<ElementType> output_type;
  /// For all ranks of a host; 0 for a share of what is free.
  double memory = 0;
  SolverOptions solver;
  /// Chooses the input's axes that are filtered, as x, y and z, and completes a job that has its precision.
  /// Throws `InputError`.
  std::function<void(Section&, FilterJob&)> describe;
};

struct ConvolutionReport {
  ArrayInfo input;
  /// Of x, y and z among its axes.
  std::vector<int> places;
  ElementType output_type;
  /// Of the filters that have windows, each once.
  std::vector<Method> methods;
  /// Between two trips, the array waits in a hidden file beside the output.
  Index trips = 1;
  std::string device;
  Offset chunk;
};

/// What a convolution tells as it goes, on every rank.
struct ConvolutionObserver {
  /// Only the root is sure to get them all.
  std::function<void(const std::string&)> warning;
  /// It is called a second time if a NaN turns up that rules out an FFT.
  std::function<void(const ConvolutionReport&)> started;
  /// The share of this rank's part that is done.
  std::function<void(double)> progressed;
};

/// Collective: the checks that `convolve` begins with. Throws `SharedError`.
void check_convolution(const ConvolutionRequest& request, const Communicator& communicator);

/// Collective: filters an array from one file into another. Throws `SharedError`.
ConvolutionReport convolve(const ConvolutionRequest& request, const Communicator& communicator,
                           const ConvolutionObserver& observer);

}  // namespace halocline
