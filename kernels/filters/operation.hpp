#pragma once

#include <memory>
#include <span>

#include "core/slab.hpp"
#include "kernels/filters/conversion.hpp"

namespace halocline::filter {

/// The cells that a result depends on, as offsets along each axis of an array. It has the cell itself.
struct Window {
  Shape first;
  Shape size;
  /// In C order. A cell whose weight is 0 is left out, also of a minimum or a rank.
  std::shared_ptr<const std::vector<double>> weights;

  /// The axes along which it has more than one cell.
  [[nodiscard]] std::vector<int> axes() const;
  [[nodiscard]] Index taps() const;
  [[nodiscard]] double sum() const;
};

Window make_window(Shape first, Shape size, std::vector<double> weights);

/// One trip over a packed array, which gives another of the same shape.
struct Operation {
  Kind kind = Kind::Copy;
  Window window;
  /// For each axis.
  std::vector<Mode> modes;
  /// The value of `Mode::Constant`.
  double outside = 0;
  Index rank = 0;
  Ending ending;
};

/// Operations that a kernel does in one trip, each on the result of the one before. If there are several,
/// each has a window along one axis of its own, and only the last reads a second array.
using Fused = std::span<const Operation>;

/// The same work on as few axes as possible: neighbours that no window reaches along become one.
struct Merged {
  Merged(Fused given, const Shape& given_shape);

  Shape shape;
  std::vector<Operation> operations;
  /// For each axis, the operation that reaches along it, or `none`.
  std::vector<int> owners;

  static constexpr int none = -1;
};

/// The cells of a window that count, in the order in which they are taken.
struct TapList {
  TapList(const Operation& operation, Precision precision);

  /// In C order within the window.
  std::vector<int> places;
  std::vector<double> weights;
  /// As `Job::pairing`.
  int pairing = 0;
};

/// Two places in a list, of which the first gets the lesser value and the second the greater.
using Exchange = std::pair<int, int>;

/// Exchanges after which the place `rank` has the value that sorting would give it.
std::vector<Exchange> selection_network(int count, int rank);

/// Device memory, or the host's. The output may be `other`, but not the input.
struct Operands {
  const std::byte* input = nullptr;
  const std::byte* other = nullptr;
  std::byte* output = nullptr;
  /// If there is one, a CPU calls it now and then from the calling thread. It may throw, to stop the work.
  const std::function<void()>* poll = nullptr;
};

/// A job for `anywhere.hpp`, and the taps that it is still to be pointed at.
template <class Real>
std::pair<Job<Real>, std::vector<Tap<Real>>> job_for(const Operation& operation, const Shape& shape,
                                                     const Operands& operands);

/// A caller's array. Its cells are aligned, and in this host's byte order.
struct StridedArray {
  std::byte* first = nullptr;
  Type type = Type::F64;
  /// In bytes.
  Shape strides;
};

template <class Real>
Conversion<Real> conversion_for(const Shape& shape, const StridedArray& strided, std::byte* packed,
                                bool packs);

}  // namespace halocline::filter
