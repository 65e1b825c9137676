#pragma once

#include "convolve/filter_stream.hpp"
#include "io/hdf5/shared_file.hpp"

namespace halocline {

/// An array that waits in a hidden file between two trips. Any rank may write or read any part.
class ScratchArray {
 public:
  /// Collective. The file lies beside `output`. Throws `SharedError`.
  ScratchArray(const Communicator& communicator, const fs::path& output, Shape shape, Precision precision);

  /// From any one thread at a time. Throws `RunError`.
  void write(const Slab& slab, const SlabView& cells) const;
  /// Collective, once all ranks have written: the next readers see it all.
  void share() const;
  [[nodiscard]] SlabTransfer reader() const;
  /// Collective. Throws `SharedError` if the disk failed a write after accepting it.
  void check() const { file_.flush(); }

 private:
  RawFormat format_;
  bool is_on_one_host_;
  SharedFile file_;
};

}  // namespace halocline
