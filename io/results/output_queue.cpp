#include "io/results/output_queue.hpp"

#include "support/stopwatch.hpp"

namespace halocline {

OutputQueue::OutputQueue(const Communicator& communicator, std::function<void()> confirm,
                         std::function<void()> abandon)
    : communicator_(communicator.split(0)), confirm_(std::move(confirm)), abandon_(std::move(abandon)) {
  if (!communicator.any(!mpi_allows_threads())) thread_ = std::thread(&OutputQueue::serve, this);
}

OutputQueue::~OutputQueue() {
  if (!thread_.joinable()) return;
  {
    const std::scoped_lock lock(mutex_);
    is_closing_ = true;
  }
  changed_.notify_all();
  thread_.join();
}

void OutputQueue::together(std::function<void()> task, Index bytes) { push({std::move(task), true, bytes}); }

void OutputQueue::on_root(std::function<void()> task, Index bytes) {
  constexpr Index bytes_of_any_task = 1024;
  if (communicator_.is_root()) push({std::move(task), false, bytes + bytes_of_any_task});
}

void OutputQueue::drain() {
  together([] {});
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return tasks_.empty(); });
  if (shared_failure_) std::rethrow_exception(shared_failure_);
}

void OutputQueue::push(Task task) {
  constexpr Index most_waiting_bytes = Index{64} << 20U;
  if (!thread_.joinable()) {
    run(task);
    return;
  }
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return waiting_bytes_ < most_waiting_bytes; });
  waiting_bytes_ += task.bytes;
  tasks_.push_back(std::move(task));
  changed_.notify_all();
}

void OutputQueue::serve() {
  std::unique_lock lock(mutex_);
  while (true) {
    changed_.wait(lock, [&] { return is_closing_ || !tasks_.empty(); });
    if (tasks_.empty()) return;
    const Task& task = tasks_.front();
    lock.unlock();
    run(task);
    lock.lock();
    waiting_bytes_ -= task.bytes;
    tasks_.pop_front();
    changed_.notify_all();
  }
}

void OutputQueue::run(const Task& task) {
  if (shared_failure_ || (root_failure_ && !task.is_collective)) return;
  const Stopwatch watch;
  if (task.is_collective) {
    try {
      communicator_.agree([&] {
        if (root_failure_) std::rethrow_exception(root_failure_);
        if (communicator_.is_root()) confirm_();
      });
      task.action();
    } catch (const SharedError&) {
      shared_failure_ = std::current_exception();
      abandon_();
    }
  } else {
    try {
      confirm_();
      task.action();
    } catch (const std::exception&) {
      root_failure_ = std::current_exception();
    }
  }
  has_failed_ = shared_failure_ || root_failure_;
  seconds_ += watch.seconds();
}

}  // namespace halocline
