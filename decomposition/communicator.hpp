#pragma once

#include <functional>
#include <memory>
#include <span>

#include "core/accumulator.hpp"
#include "core/error.hpp"
#include "core/layout.hpp"
#include "decomposition/mpi_library.hpp"
#include "support/text.hpp"

namespace halocline {

/// Cells that go to one rank, or come from it.
struct PeerBox {
  int peer = 0;
  Box box;
};

/// A group of ranks. All calls but the accessors and `abort` are collective.
class Communicator {
 public:
  static Communicator world();
  static Communicator self();
  /// The ranks of another communicator, given as by `MPI_Comm_c2f`, with messages of their own.
  static Communicator duplicate(int handle);

  [[nodiscard]] int rank() const { return rank_; }
  [[nodiscard]] int size() const { return size_; }
  [[nodiscard]] bool is_root() const { return rank_ == 0; }
  /// For `MPI_Comm_f2c`; this keeps mpi.h out of the header.
  [[nodiscard]] int handle() const { return *handle_; }

  /// The ranks that give the same colour.
  [[nodiscard]] Communicator split(int colour) const;
  /// The ranks on this host.
  [[nodiscard]] Communicator node() const;

  void barrier() const;
  void broadcast(std::string& bytes, int from = 0) const;
  void broadcast(std::vector<Index>& numbers) const;
  /// From the root. All ranks give a span of the same length.
  void broadcast(std::span<double> values) const;
  /// Every rank's text, in rank order.
  [[nodiscard]] Names gather(const std::string& text) const;
  /// On the root, every rank's values in rank order; elsewhere nothing.
  [[nodiscard]] std::vector<double> gather_on_root(std::span<const double> values) const;
  [[nodiscard]] double maximum(double value) const;
  [[nodiscard]] double minimum(double value) const { return -maximum(-value); }
  [[nodiscard]] double sum(double value) const;
  /// Modulo 2^64.
  [[nodiscard]] Bits sum(Bits value) const;
  /// The maximum over the ranks of each element.
  [[nodiscard]] std::vector<double> maximum(std::vector<double> values) const;
  [[nodiscard]] bool any(bool value) const { return maximum(value ? 1 : 0) != 0; }
  /// Leaves the merged accumulators on every rank.
  void merge(std::span<Accumulator> accumulators) const;

  /// Sends each rank its items. Returns those that each has sent to this one.
  template <class Item>
  [[nodiscard]] std::vector<std::vector<Item>> deliver(std::vector<std::vector<Item>> for_each_rank) const {
    std::vector<std::vector<Item>> from_each_rank(size_);
    from_each_rank[rank_].swap(for_each_rank[rank_]);
    deliver_items(
        sizeof(Item), [&](int peer) { return std::as_bytes(std::span(for_each_rank[peer])); },
        [&](int peer, int count) {
          from_each_rank[peer].resize(count);
          return from_each_rank[peer].data();
        });
    return from_each_rank;
  }

  /// Sends boxes of `from`, and receives boxes of `to`. Only the ranks that are named take part.
  void swap_boxes(const ArrayView& from, const std::vector<PeerBox>& sends, const ArrayView& to,
                  const std::vector<PeerBox>& receives) const;

  /// Runs `action`, which must not communicate. If it throws on any rank, all throw the lowest rank's error
  /// as a `SharedError`.
  void agree(const std::function<void()>& action) const;
  /// The same where a few ranks work for seconds. The others sleep, where MPI would spin and slow those down.
  void agree_asleep(const std::function<void()>& action) const;
  /// As `agree`, where a failure on one rank can leave the others inside the action for long, or for ever, as
  /// in a library's collective call. That rank gives them a few seconds, and then calls `tidy`, prints its
  /// error and ends the job.
  void agree_or_abort(const std::function<void()>& action, const std::function<void()>& tidy = {}) const;
  /// As `agree`, for an action on the root alone.
  void on_root(const std::function<void()>& action) const;

  /// How much longer than the root this rank waits before it ends the job, so that one message appears.
  [[nodiscard]] double seconds_to_defer() const;
  [[noreturn]] void abort(ExitStatus status) const;

 private:
  explicit Communicator(std::shared_ptr<const int> handle);
  void deliver_items(std::size_t item_bytes, const std::function<std::span<const std::byte>(int peer)>& sent,
                     const std::function<void*(int peer, int count)>& make_room) const;
  /// Throws the error of the rank `first`, unless that is `size_`.
  void share_failure(int first, const std::optional<Error>& own) const;

  std::shared_ptr<const int> handle_;
  int rank_ = 0;
  int size_ = 1;
};

}  // namespace halocline
