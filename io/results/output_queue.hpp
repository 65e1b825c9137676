#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

#include "decomposition/communicator.hpp"

namespace halocline {

/// Runs tasks in order, on a thread of its own if MPI allows that, and otherwise at once. HDF5 is not
/// thread-safe, so nothing else may call it while tasks are waiting. All ranks queue the same tasks. After a
/// failure the rest are dropped.
class OutputQueue {
 public:
  /// Collective. `confirm` runs on the root before each task, and may throw. `abandon` runs on all ranks
  /// after a failure, in the place of a task.
  OutputQueue(const Communicator& communicator, std::function<void()> confirm, std::function<void()> abandon);
  OutputQueue(const OutputQueue&) = delete;
  OutputQueue& operator=(const OutputQueue&) = delete;
  /// Waits for the tasks.
  ~OutputQueue();

  /// Tasks must use this communicator, and no other.
  [[nodiscard]] const Communicator& communicator() const { return communicator_; }

  /// The task is collective, and throws `SharedError`. This waits while earlier ones hold too many `bytes`.
  void together(std::function<void()> task, Index bytes = 0);
  /// The same for a task that does not communicate.
  void on_root(std::function<void()> task, Index bytes = 0);

  /// It may be true on some ranks only, until `drain` tells them all.
  [[nodiscard]] bool has_failed() const { return has_failed_; }
  /// Collective: waits for the tasks, and throws the first failure as a `SharedError`.
  void drain();
  /// Spent on tasks.
  [[nodiscard]] double seconds() const { return seconds_; }

 private:
  struct Task {
    std::function<void()> action;
    bool is_collective = false;
    Index bytes = 0;
  };

  void push(Task task);
  void serve();
  void run(const Task& task);

  Communicator communicator_;
  std::function<void()> confirm_;
  std::function<void()> abandon_;
  std::mutex mutex_;
  std::condition_variable changed_;
  /// The first is the one that is running.
  std::deque<Task> tasks_;
  Index waiting_bytes_ = 0;
  bool is_closing_ = false;
  /// The other ranks learn of the root's failure at the next collective task.
  std::exception_ptr root_failure_;
  std::exception_ptr shared_failure_;
  std::atomic<bool> has_failed_;
  std::atomic<double> seconds_;
  std::thread thread_;
};

}  // namespace halocline
