// What the host passes to the CUDA skeletons, on the kernel's axes.
#ifndef HALOCLINE_KERNELS_CUDA_DEVICE_ARGUMENTS_HPP
#define HALOCLINE_KERNELS_CUDA_DEVICE_ARGUMENTS_HPP

#include "math/portable.hpp"

namespace halocline::cuda {

constexpr int warp_size = 32;
/// The threads in a block of the general kernel.
constexpr int block_threads = 256;

/// How many planes ahead the general kernel fetches into shared memory.
constexpr int planes_ahead = 2;

struct Triple {
  Index x;
  Index y;
  Index z;
};

/// Sample number n, which is of step n * `every`, goes to row n % `rows`. That is a power of 2.
struct SampleRows {
  double* first;
  Index cells;
  Index rows;
  Index every;

  /// Null if no sample is due.
  [[nodiscard]] HC_INLINE double* of(double step) const {
    const auto whole = static_cast<Index>(step);
    const Index number = every == 1 ? whole : whole / every;
    return number * every == whole ? first + (number & (rows - 1)) * cells : nullptr;
  }
};

/// The cells of a source or a probe. Unlike all else here, they are on the grid's own axes.
struct Listed {
  const Triple* cells;
  const double* weights;
  SampleRows samples;
};

struct Geometry {
  /// The box to compute.
  Triple lo;
  Triple hi;
  /// The box that the arrays hold, or parts of which they hold.
  Triple stored_lo;
  Triple stored_hi;
  Index row_pitch;
  Index plane_pitch;
  /// Where the first tile's own cells begin: at `lo`, or a little before for alignment.
  Triple first;
  /// The tiles along x and y, and the chunks along z.
  Triple tiles;
  /// The planes of a chunk. In the blocked and staged kernels that is the mean, and each has 2 * `taper` more
  /// than the next.
  Index chunk;
  Index taper;
  /// The launch's first step is this many after the one at `origin`, so that a recording serves later steps.
  double after_origin;
  const double* origin;
  const double* scalars;
  Index* accumulators;
  Listed listed;
  /// A blocked or staged kernel leaves out the tiles and chunks with these numbers, or if `only_inner`, all
  /// others.
  Triple inner_lo;
  Triple inner_hi;
  bool only_inner;

  [[nodiscard]] HC_INLINE double step() const {
#ifdef __CUDACC__
    return __ldg(origin) + after_origin;
#else
    return *origin + after_origin;
#endif
  }

  [[nodiscard]] HC_INLINE Index first_plane(Index of_chunk) const {
    const Index plane = lo.z + of_chunk * (chunk + taper * (tiles.z - of_chunk));
    return plane < hi.z ? plane : hi.z;
  }
};

/// A box that an array with a region holds, from its cell `first` on. It is 0 outside all of them.
struct Part {
  Triple lo;
  Triple size;
  Index first;
};

/// How an array is stored: whole, as a mask, or in some of `Arrays::parts`.
struct KeptWhole {
  static constexpr bool is_whole = true;
};
struct KeptInBytes {
  static constexpr bool is_whole = false;
};
template <int First, int Count>
struct KeptInParts {
  static constexpr bool is_whole = false;
  static constexpr int first = First;
  static constexpr int count = Count;

  /// -1 outside them.
  static HC_INLINE Index position(const Part* parts, Index x, Index y, Index z) {
    Index found = -1;
    HC_UNROLL
    for (int number = First; number < First + Count; ++number) {
      const auto& [lo, size, start] = parts[number];
      const Triple in{x - lo.x, y - lo.y, z - lo.z};
      if (in.x >= 0 && in.x < size.x && in.y >= 0 && in.y < size.y && in.z >= 0 && in.z < size.z)
        found = start + in.x + size.x * (in.y + size.y * in.z);
    }
    return found;
  }
};

/// A source or a probe within a stepping kernel. `CellMap` in src/schedule/lists.hpp explains the box that
/// the ranges make, and `map`.
struct ListMap {
  struct Range {
    int first;
    int count;

    [[nodiscard]] HC_INLINE bool has(int index) const {
      return static_cast<unsigned>(index - first) < static_cast<unsigned>(count);
    }
  };
  Range x;
  Range y;
  Range z;
  const int* map;
  const double* weights;
  SampleRows samples;

  [[nodiscard]] HC_INLINE int row_at(int j, int k) const {
    return y.has(j) && z.has(k) ? map[j - y.first + (k - z.first) * y.count] : -1;
  }
  [[nodiscard]] HC_INLINE int place_at(int row, int i) const {
    return row >= 0 && x.has(i) ? map[row + i - x.first] : -1;
  }
};

/// Planes of an array that are all the same, and that the launch's box has.
struct AlikePlanes {
  int first;
  int end;
};

/// How an input is stored: whether in bytes, and its place in `Arrays::alike`, or -1.
template <bool IsMask, int AlikeAt>
struct InputStorage {
  static constexpr bool is_mask = IsMask;

  template <class Arrays>
  static HC_INLINE bool are_alike(const Arrays& arrays, int earlier, int later) {
    if constexpr (AlikeAt >= 0)
      return earlier >= arrays.alike[AlikeAt].first && later < arrays.alike[AlikeAt].end;
    return false;
  }
};

/// The first inputs that have planes alike get a place.
constexpr int most_alike = 4;

/// Arrays with the same region share their parts.
template <int Count, int Parts, int Lists>
struct Arrays {
  void* at[Count > 0 ? Count : 1];
  Part parts[Parts > 0 ? Parts : 1];
  ListMap lists[Lists > 0 ? Lists : 1];
  AlikePlanes alike[most_alike];
};

template <class Plan>
using ArraysOf = Arrays<Plan::arrays, Plan::parts, Plan::lists>;

/// A box of words. The pitches and the size count words.
struct CopyJob {
  const void* from;
  void* to;
  Index from_row_pitch;
  Index from_plane_pitch;
  Index to_row_pitch;
  Index to_plane_pitch;
  Triple size;
  /// 1, 4, 8 or 16. If the two differ, one side is a mask and the other has floating-point numbers.
  short from_word_bytes;
  short to_word_bytes;
  /// The job has the blocks from this one up to the next job's.
  unsigned first_block;
};

/// As many jobs as fit in a kernel's 4 KiB of arguments.
struct CopyBatch {
  static constexpr int capacity = 48;
  /// A block this small fits on a multiprocessor beside a stencil's, so halos need not wait for one to end.
  static constexpr int threads = 128;
  static constexpr int words_per_thread = 4;
  CopyJob jobs[capacity];
  int count;
};

/// The accumulators of one stage, and the scalars that they become.
struct Conclusion {
  static constexpr int capacity = 8;
  Index* accumulators;
  double* scalars[capacity];
  bool is_sum[capacity];
};

/// A `DeviceLoop`, and the condition of its graph.
struct LoopRound {
  const double* is_done;
  double* rounds;
  double most_rounds;
  Bits handle;
  bool is_first;
};

/// How the blocks of a launch cover a box of a multigrid level.
struct LevelTiles {
  static constexpr unsigned threads = 256;

  /// A tile is 2 to this power wide, and as high as the threads allow.
  unsigned width_bits;
  unsigned across;
  unsigned down;
  int planes;
};

/// An array of `multigrid::Job` in the device's memory.
struct SmallJobs {
  static constexpr unsigned threads = 1024;
  static constexpr unsigned capacity = 96;

  const void* first;
  unsigned count;
};

}  // namespace halocline::cuda

#endif
