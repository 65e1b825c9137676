#pragma once

#include <functional>
#include <memory>

#include "halocline/array.hpp"
#include "halocline/error.hpp"
#include "halocline/filter_spec.hpp"

namespace halocline {

/// A box of cells, in array order.
struct Piece {
  std::vector<std::int64_t> first;
  std::vector<std::int64_t> count;
};

/// The arrays that a filter is for, and where they are.
struct FilterSetup {
  std::vector<std::int64_t> shape;
  /// As in `StridedArray`, or "bool", but not "f16" and in this host's byte order. The arithmetic is in f32
  /// if that holds both. An integer result is cut off after each pass, as in SciPy.
  std::string input_type = "f64";
  std::string output_type = "f64";
  /// The CUDA device whose memory has the arrays, or -1 for the host's.
  int device = -1;
  /// On the host; by default as many as this process has cores.
  int threads = 0;
  /// The result is added to what the output holds.
  bool adds = false;
};

struct FilterCall {
  /// The cells whose results are wanted; by default all. The arrays then have those of `needs(piece)`.
  std::optional<Piece> piece;
  /// The `cudaStream_t` in whose order the work is done. The call may return before it has been.
  void* stream = nullptr;
  /// Memory beside the arrays, aligned to 256 bytes. If it is less than `workspace_bytes`, the call
  /// allocates.
  void* workspace = nullptr;
  std::int64_t workspace_bytes = 0;
  /// Called now and then, from the calling thread. It may throw, to stop the work.
  std::function<void()> between;
};

/// A filter of scipy.ndimage for arrays in memory, with the bits of `halocline convolve`. It needs no MPI.
/// Kernels are kept for later filters, of any shape. Everything throws `Error`.
class [[gnu::visibility("default")]] ArrayFilter {
 public:
  ArrayFilter(const FilterSpec& spec, const FilterSetup& setup);
  ArrayFilter(ArrayFilter&& other) noexcept;
  ArrayFilter& operator=(ArrayFilter&& other) noexcept;
  ~ArrayFilter();

  /// The input and the output may overlap. It returns false only for a piece, if an FFT met a NaN or an
  /// infinity. The filter has then taken another method, and all pieces must be done again.
  bool run(const ArrayIn& input, const ArrayOut& output, const FilterCall& call = {});
  [[nodiscard]] std::int64_t workspace_bytes(const ArrayIn& input, const ArrayOut& output) const;

  /// A piece begins at a multiple of this, and ends at one or at the array's end.
  [[nodiscard]] std::vector<std::int64_t> unit() const;
  /// The piece with its halo. Indices outside the array wrap round.
  [[nodiscard]] Piece needs(const Piece& piece) const;
  /// The most cells along each axis that a piece of this size needs.
  [[nodiscard]] std::vector<std::int64_t> most_needed(const std::vector<std::int64_t>& count) const;
  /// The most memory that `run` takes for arrays of so many cells, besides the arrays themselves.
  [[nodiscard]] double most_bytes(double cells) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace halocline
