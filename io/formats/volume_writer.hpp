#pragma once

#include <atomic>

#include "decomposition/communicator.hpp"
#include "io/formats/output/destination.hpp"

namespace halocline {

class ArrayStore;

/// Writes one array from all ranks, in any format that a `Destination` names. It appears whole or not at all.
class VolumeWriter {
 public:
  /// The most that a rank holds for it.
  static constexpr Index buffer_bytes = Index{8} << 20U;

  /// Collective. Throws `SharedError`.
  VolumeWriter(const Communicator& communicator, const Destination& destination, const NewArray& array);
  VolumeWriter(const VolumeWriter&) = delete;
  VolumeWriter& operator=(const VolumeWriter&) = delete;
  ~VolumeWriter();

  /// Each cell once, in slabs of any shape and order, from any one thread at a time. It calls neither HDF5
  /// nor MPI. Throws `RunError`.
  void write(const Slab& slab, const SlabView& cells);
  /// Whether this rank has written a finite value as an infinity.
  [[nodiscard]] bool has_overflowed() const { return has_overflowed_; }

  /// Collective. The root calls `check` just before the output takes its name. Throws `SharedError`.
  void publish(const std::function<void()>& check = [] {});
  /// For a rank that is about to end the job.
  void discard() const;

 private:
  Communicator communicator_;
  ElementType type_;
  std::unique_ptr<ArrayStore> store_;
  std::atomic<bool> has_overflowed_ = false;
};

}  // namespace halocline
