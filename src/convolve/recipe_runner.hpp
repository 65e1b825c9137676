#pragma once

#include <map>

#include "convolve/cutting.hpp"
#include "convolve/recipe.hpp"
#include "kernels/fft/overlap_save.hpp"
#include "kernels/filters/kernels.hpp"

namespace halocline {

/// Packed arrays on the device, each of the shape that is stored for a piece.
struct PieceArrays {
  std::array<const std::byte*, Recipe::inputs> inputs{};
  /// It is no input. Only its wanted cells end up right.
  std::byte* output = nullptr;
  /// The first of the runner's spare arrays, which are `pitch` bytes apart.
  std::byte* spares = nullptr;
  Index pitch = 0;
};

/// Filters one piece of an array at a time, on the compute stream of the kernels' device.
class RecipeRunner {
 public:
  /// It plans, and does not yet compile or allocate. The kernels must outlive it.
  RecipeRunner(Recipe recipe, filter::Kernels& kernels);

  [[nodiscard]] const Recipe& recipe() const { return recipe_; }
  [[nodiscard]] const Cutting& cutting() const { return cutting_; }
  [[nodiscard]] int spare_arrays() const { return spare_arrays_; }
  /// The device memory that `load` takes.
  [[nodiscard]] double own_bytes() const;

  void load();
  /// Returns false if an FFT met a NaN or an infinity, which it would spread over a whole tile. `between` is
  /// called after each kernel is queued, and on a CPU during it too.
  bool run(const Slab& wanted, const PieceArrays& arrays, const std::function<void()>& between = [] {});

 private:
  /// Steps that one kernel does.
  struct Launch {
    std::vector<filter::Operation> operations;
    const Recipe::Step* last = nullptr;
    int input = 0;
    int result = 0;
  };

  struct Transform {
    const Recipe::Step* step = nullptr;
    FftTiling tiling;
    std::unique_ptr<OverlapSave> sums;
  };

  void fuse();
  void assign_buffers();
  void find_cutting();

  Recipe recipe_;
  filter::Kernels& kernels_;
  std::vector<Launch> launches_;
  /// For each array that a launch makes: 0 for the output, and then the spare ones.
  std::vector<int> buffers_;
  int spare_arrays_ = 0;
  /// By their weights.
  std::map<const void*, Transform> transforms_;
  Cutting cutting_;
};

}  // namespace halocline
