#pragma once

#include "convolve/chunk_plan.hpp"

namespace halocline {

/// Reads or writes a part of an array in a file.
using SlabTransfer = std::function<void(const Slab&, const SlabView&)>;

/// Takes this rank's chunks from a file to a file. One thread reads the next chunk and another writes the
/// last one, while this one computes; a GPU's copies overlap its kernels too. It sends no messages.
class FilterStream {
 public:
  FilterStream(RecipeRunner& runner, ChunkPlan plan, Device& device);

  /// Returns false, having stopped early, if the method is FFT and the input has a NaN or an infinity.
  /// There is a reader for each input, and `progressed` is given the share that is done.
  bool run(const std::vector<SlabTransfer>& readers, const SlabTransfer& writer,
           const std::function<void(double)>& progressed);

 private:
  // Chunks are numbered through one group after the other.
  [[nodiscard]] Index chunks() const;
  [[nodiscard]] Slab group(Index number) const;
  [[nodiscard]] Box chunk(Index number) const;
  [[nodiscard]] Layout layout(Index number) const;
  void read(const std::vector<SlabTransfer>& readers, Index number);
  void write(const SlabTransfer& writer, Index number);
  [[nodiscard]] Index group_bytes() const { return plan_.groups.largest() * plan_.array_bytes; }
  /// From the start of a buffer to the last member of this chunk's group.
  [[nodiscard]] Index last_member(Index number) const;
  /// Returns false as the runner does.
  bool compute(Index number);
  void send(Index number);
  void fetch(Index number);

  RecipeRunner& runner_;
  ChunkPlan plan_;
  Device& device_;
  Offset counts_;
  std::vector<MirroredMemory> inputs_;
  std::vector<MirroredMemory> outputs_;
  Memory spares_ = no_memory();
};

}  // namespace halocline
