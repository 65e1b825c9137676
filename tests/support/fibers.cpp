#include "tests/support/fibers.hpp"

#include <ucontext.h>

#include <array>
#include <cstring>
#include <deque>
#include <memory>
#include <stdexcept>
#include <vector>

#include "math/portable.hpp"
#include "tests/support/cluster_memory.hpp"

namespace halocline::test {
namespace {

constexpr int warp_size = 32;

/// Far quicker than swapcontext, which makes a system call.
using Jump = std::array<void*, 5>;
[[gnu::noinline, noreturn]] void jump_to(Jump& target) { __builtin_longjmp(target.data(), 1); }
void save_and_jump(Jump& from, Jump& target) {
  if (__builtin_setjmp(from.data()) == 0) jump_to(target);
}
/// Volatile, or the compiler would see that the call itself spares most registers and memory.
void (*const volatile switch_to)(Jump&, Jump&) = save_and_jump;

/// Those that one thread has started.
class PendingCopies {
 public:
  void start(void* to, const void* from, int bytes) {
    Copy& copy = copies_.emplace_back(Copy{to, bytes, batches_});
    std::memcpy(copy.data.data(), from, bytes);
    std::memset(to, poison, bytes);
  }
  void end_batch() { ++batches_; }
  void await(int newest) {
    for (; !copies_.empty() && copies_.front().batch < batches_ - newest; copies_.pop_front())
      std::memcpy(copies_.front().to, copies_.front().data.data(), copies_.front().bytes);
  }
  void forget() { copies_.clear(); }

 private:
  struct Copy {
    void* to;
    int bytes;
    Index batch;
    std::array<char, 16> data{};
  };

  std::deque<Copy> copies_;
  Index batches_ = 0;
};

/// Runs one cluster at a time.
class Fibers {
 public:
  static Fibers& instance() {
    static Fibers fibers;
    return fibers;
  }

  void run_cluster(EmulatedThread& state, int blocks, int threads, ClusterMemory& memory,
                   const std::function<void()>& kernel) {
    state.barrier = [] { instance().pause(Wait::Barrier); };
    state.shuffle = [](Bits bits, int distance) { return instance().shuffle(bits, distance); };
    state.start_copy = [](void* to, const void* from, int bytes) {
      instance().copies().start(to, from, bytes);
    };
    state.end_copies = [] { instance().copies().end_batch(); };
    state.await_copies = [](int newest) { instance().copies().await(newest); };
    state.post = [](void* place, const void* value, int bytes, const void* mailbox, int block) {
      instance().memory_->post(place, value, bytes, mailbox, block);
    };
    state.await_mail = [](const void* mailbox, int bytes, unsigned use) {
      while (!instance().memory_->collect(mailbox, bytes, use)) instance().pause(Wait::Mail);
      instance().has_moved_ = true;
    };
    kernel_ = &kernel;
    memory_ = &memory;
    while (std::ssize(fibers_) < Index{blocks} * threads) add_fiber();
    for (int thread = 0; thread < blocks * threads; ++thread) {
      fibers_[thread]->wait = Wait::Barrier;
      fibers_[thread]->shuffles = 0;
      fibers_[thread]->copies.forget();
    }
    const unsigned first_block = state.block.x;
    for (bool is_done = false; !is_done;) {
      is_done = true;
      has_moved_ = false;
      for (int block = 0; block < blocks; ++block) {
        state.block.x = first_block + block;
        memory.switch_to(block);
        is_done = run_block(state, block * threads, threads) && is_done;
      }
      if (!is_done && !has_moved_) throw std::logic_error("a block awaits mail that never comes");
    }
    if (memory.has_uncollected_mail()) throw std::logic_error("a block ended before its mail came");
  }

 private:
  enum class Wait : std::uint8_t { Shuffle, Barrier, Mail, Done };

  struct Fiber {
    std::vector<char> stack = std::vector<char>(std::size_t{1} << 17U);
    Jump resume{};
    Wait wait = Wait::Done;
    /// Two, since a lane may be one shuffle ahead of the lane that reads it.
    std::array<Bits, 2> offered{};
    unsigned shuffles = 0;
    PendingCopies copies;
  };

  PendingCopies& copies() { return fibers_[current_]->copies; }

  /// As far as it gets without more mail. Returns whether that is to its end.
  bool run_block(EmulatedThread& state, int first, int threads) {
    const auto warps_that = [&](Wait wait) {
      int count = 0;
      for (int lane = first; lane < first + threads; lane += warp_size)
        count += fibers_[lane]->wait == wait ? 1 : 0;
      return count;
    };
    const auto run_those_that = [&](Wait wait) {
      for (int lane = first; lane < first + threads; lane += warp_size) {
        if (fibers_[lane]->wait == wait) run_warp(state, lane, first);
      }
    };
    run_those_that(Wait::Mail);
    while (warps_that(Wait::Barrier) == threads / warp_size) {
      has_moved_ = true;
      run_those_that(Wait::Barrier);
    }
    if (warps_that(Wait::Mail) > 0) return false;
    if (warps_that(Wait::Barrier) > 0)
      throw std::logic_error("some warps reached a barrier, and others did not");
    return true;
  }

  void run_warp(EmulatedThread& state, int lane, int first_of_block) {
    do {
      for (current_ = lane; current_ < lane + warp_size; ++current_) {
        state.thread.x = current_ - first_of_block;
        switch_to(scheduler_, fibers_[current_]->resume);
        if (fibers_[current_]->wait != fibers_[lane]->wait) {
          throw std::logic_error("a warp diverged at a shuffle or a barrier");
        }
      }
    } while (fibers_[lane]->wait == Wait::Shuffle);
  }

  void pause(Wait wait) {
    fibers_[current_]->wait = wait;
    switch_to(fibers_[current_]->resume, scheduler_);
  }

  Bits shuffle(Bits bits, int distance) {
    const unsigned turn = fibers_[current_]->shuffles++ % 2;
    fibers_[current_]->offered[turn] = bits;
    pause(Wait::Shuffle);
    const int lane = current_ % warp_size + distance;
    return lane < 0 || lane >= warp_size ? bits : fibers_[current_ + distance]->offered[turn];
  }

  [[gnu::noinline]] void add_fiber() {
    current_ = static_cast<int>(fibers_.size());
    std::vector<char>& stack = fibers_.emplace_back(std::make_unique<Fiber>())->stack;
    ucontext_t context;
    getcontext(&context);
    context.uc_stack = {.ss_sp = stack.data(), .ss_size = stack.size()};
    context.uc_link = nullptr;
    makecontext(&context, serve, 0);
    if (__builtin_setjmp(scheduler_.data()) == 0) setcontext(&context);
  }

  [[noreturn]] static void serve() {
    while (true) {
      instance().pause(Wait::Done);
      (*instance().kernel_)();
    }
  }

  std::vector<std::unique_ptr<Fiber>> fibers_;
  Jump scheduler_{};
  int current_ = 0;
  bool has_moved_ = false;
  ClusterMemory* memory_ = nullptr;
  const std::function<void()>* kernel_ = nullptr;
};

}  // namespace

void run_cluster(EmulatedThread& state, int blocks, int threads, std::span<char> shared,
                 const std::function<void()>& kernel) {
  ClusterMemory memory(shared, blocks);
  Fibers::instance().run_cluster(state, blocks, threads, memory, kernel);
}

}  // namespace halocline::test
