// How the blocks of a cluster make one tall tile. Only the bands at a block's two ends take part: each posts
// its edge rows into the next block's shared memory, and a turn later awaits that block's. A barrier of the
// whole cluster on every turn would cost more than the smaller overlap saves.
#ifndef HALOCLINE_KERNELS_CUDA_DEVICE_CLUSTER_CUH
#define HALOCLINE_KERNELS_CUDA_DEVICE_CLUSTER_CUH

#include "kernels/cuda/device/common.cuh"

namespace halocline::cuda {

/// A word of shared memory that counts the bytes that have been posted to its block: PTX's `mbarrier`.
using Mailbox = Bits;

#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
HC_INLINE unsigned shared_address(const void* place) {
  return static_cast<unsigned>(__cvta_generic_to_shared(place));
}

/// What to add to an address in this block's shared memory to have the same place in another block's.
HC_INLINE int distance_to_block(int rank) {
  unsigned there = 0;
  asm("mapa.shared::cluster.u32 %0, %1, %2;" : "=r"(there) : "r"(shared_address(shared_memory)), "r"(rank));
  return static_cast<int>(there - shared_address(shared_memory));
}

HC_INLINE void open_mailbox(Mailbox* box) {
  asm volatile("mbarrier.init.shared::cta.b64 [%0], 1;" ::"r"(shared_address(box)) : "memory");
}

HC_INLINE void cluster_barrier() {
  asm volatile("barrier.cluster.arrive; barrier.cluster.wait;" ::: "memory");
}

/// Of 8 or 16 bytes, to the same place and mailbox in another block.
template <class T>
HC_INLINE void post(T* place, const T& value, Mailbox* box, int block) {
  Bits words[2] = {};
  memcpy(words, &value, sizeof value);
  const int distance = distance_to_block(block);
  const unsigned to = shared_address(place) + distance;
  const unsigned counter = shared_address(box) + distance;
  if constexpr (sizeof(T) == 16) {
    asm volatile(
        "st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.v2.b64 [%0], {%1, %2}, [%3];" ::"r"(to),
        "l"(words[0]), "l"(words[1]), "r"(counter));
  } else {
    asm volatile("st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.b64 [%0], %1, [%2];" ::"r"(to),
                 "l"(words[0]), "r"(counter));
  }
}

/// For a whole warp. `use` counts the earlier waits on this mailbox.
HC_INLINE void await_mail(Mailbox* box, int bytes, unsigned use) {
  if (threadIdx.x % warp_size == 0) {
    asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(shared_address(box)),
                 "r"(bytes)
                 : "memory");
  }
  asm volatile(
      "{ .reg .pred p; again: mbarrier.try_wait.parity.shared::cta.b64 p, [%0], %1; @!p bra again; }" ::"r"(
          shared_address(box)),
      "r"(use % 2)
      : "memory");
}
#elif !defined(HC_HAS_OWN_COPIES)
// No plan has a cluster here.
void open_mailbox(Mailbox* box);
void cluster_barrier();
template <class T>
void post(T* place, const T& value, Mailbox* box, int block);
void await_mail(Mailbox* box, int bytes, unsigned use);
#endif

/// A band's link to the block before or after its own, if it has one. Mail of two turns may be on its way, so
/// each side has two mailboxes.
template <class Plan>
class ClusterLink {
 public:
  static HC_INLINE int rank() { return static_cast<int>(blockIdx.x % Plan::cluster); }

  /// Every thread of the cluster must do this before any makes a link.
  static HC_INLINE void open_mailboxes() {
    if (threadIdx.x < 4) open_mailbox(mailboxes() + threadIdx.x);
    cluster_barrier();
  }

  HC_INLINE ClusterLink(int band, bool has_next_block) {
    if constexpr (Plan::cluster > 1) {
      side_ = (band == Plan::bands - 1 && has_next_block ? 1 : 0) - (band == 0 && rank() > 0 ? 1 : 0);
    }
  }

  /// -1 for the block before, 1 for the one after, and 0 for none.
  [[nodiscard]] HC_INLINE int side() const { return side_; }

  /// Puts the cells in the other block's `place`. `Side` is `side()`.
  template <int Side, class Cells>
  HC_INLINE void send(Cells& place, const Cells& cells, unsigned turn) const {
    post(&place, cells, mailbox(-Side, turn), rank() + Side);
  }

  /// Waits for all that the other block sent on this turn.
  HC_INLINE void receive(unsigned turn) const {
    if constexpr (Plan::cluster > 1) {
      if (side_ != 0) await_mail(mailbox(side_, turn), Plan::mail_bytes, turn / 2);
    }
  }

 private:
  static HC_INLINE Mailbox* mailboxes() {
    return reinterpret_cast<Mailbox*>(shared_memory + Plan::mailboxes_at);
  }
  static HC_INLINE Mailbox* mailbox(int side, unsigned turn) { return mailboxes() + (side + 1) + turn % 2; }

  int side_ = 0;
};

}  // namespace halocline::cuda

#endif
