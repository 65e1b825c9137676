#pragma once

#include "decomposition/communicator.hpp"
#include "io/array_file.hpp"

namespace halocline {

/// An HDF5 file with one array, which appears whole or not at all.
///
/// The root lays the file out, and each rank then writes its cells straight to their place. That needs
/// neither HDF5 nor MPI, so a second thread can do it while a third reads with HDF5, and ranks need not keep
/// in step.
class VolumeWriter {
 public:
  static constexpr Index buffer_bytes = Index{1} << 20U;

  /// Collective. Throws `SharedError`.
  VolumeWriter(Communicator communicator, ArrayName name, const std::vector<Index>& shape, ElementType type,
               const Annotations& annotations);

  /// From any one thread at a time. Throws `RunError`.
  void write(const ArrayView& cells, const Box& box) const;

  /// Collective. Throws `SharedError`.
  void publish();

 private:
  /// Removes a file that was never published.
  [[noreturn]] void fail() const;

  Communicator communicator_;
  ArrayName name_;
  ElementType type_;
  Layout stored_;
  Leftover partial_;
  Index first_byte_ = 0;
  std::unique_ptr<Descriptor> file_;
};

}  // namespace halocline
