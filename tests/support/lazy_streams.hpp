#pragma once

#include <array>
#include <deque>
#include <functional>
#include <memory>
#include <stdexcept>
#include <vector>

#include "device/gpu.hpp"

namespace halocline::test {

/// An emulated GPU's two streams. Work is done as late as it may be, so that work which lacks a wait comes
/// too early.
class LazyStreams {
 public:
  void add(Stream stream, const std::function<void()>& work) {
    call([this, stream, work] { queue(stream).waiting.push_back(work); });
  }

  void await_other(Stream stream) {
    const Stream other = stream == Stream::Compute ? Stream::Halo : Stream::Compute;
    call([this, stream, other] {
      add(stream, [this, other, count = queued(other)] { run_until(other, count); });
    });
  }

  void finish(Stream stream) {
    if (recorded_) throw std::logic_error("the host waited while work was being recorded");
    run_until(stream, queued(stream));
  }

  Replay record(const std::function<void()>& work) {
    recorded_ = std::make_unique<Calls>();
    work();
    return [calls = std::shared_ptr(std::move(recorded_))] {
      for (const auto& one : *calls) one();
    };
  }

 private:
  using Calls = std::vector<std::function<void()>>;

  void call(const std::function<void()>& one) { recorded_ ? recorded_->push_back(one) : one(); }

  struct Queue {
    std::deque<std::function<void()>> waiting;
    Index begun = 0;
  };

  Queue& queue(Stream stream) { return queues_[static_cast<int>(stream)]; }
  Index queued(Stream stream) { return queue(stream).begun + std::ssize(queue(stream).waiting); }

  void run_until(Stream stream, Index count) {
    for (Queue& own = queue(stream); own.begun < count;) {
      const std::function<void()> work = std::move(own.waiting.front());
      own.waiting.pop_front();
      ++own.begun;
      work();
    }
  }

  std::array<Queue, 2> queues_;
  std::unique_ptr<Calls> recorded_;
};

}  // namespace halocline::test
