#pragma once

#include "decomposition/partition.hpp"
#include "kernels/backend.hpp"
#include "runtime/machine.hpp"

namespace halocline {

/// This rank's part of each cell list, on the device, with rows of samples that wait there to be fetched.
class SampleBuffers {
 public:
  SampleBuffers(const Program& program, const Partition& partition, Machine& machine);

  [[nodiscard]] ListedCells on_device(ListId list) const;
  /// For a stepping kernel. A source has all its cells there, since tiles overlap other ranks' subdomains.
  MappedList mapped(ListId list);

  /// The rows that are due after the last one kept, up to `step`, have been sampled. They wait for
  /// `take_rows`.
  void keep_rows(ListId list, Index step) { parts_[list].end = step / parts_[list].every + 1; }
  /// Whether those rows would overwrite none that waits, and whether there are any.
  [[nodiscard]] bool has_room(ListId list, Index step) const {
    return step / parts_[list].every - parts_[list].first < parts_[list].capacity;
  }
  [[nodiscard]] bool lacks_rows(ListId list, Index step) const {
    return step / parts_[list].every >= parts_[list].end;
  }
  /// The steps that half of the room lasts for.
  [[nodiscard]] Index half_room(ListId list) const { return parts_[list].capacity / 2 * parts_[list].every; }
  /// Drops the rows that wait. The next is the first that is due from `step` on.
  void restart(ListId list, Index step) {
    parts_[list].first = parts_[list].sent = parts_[list].end = ceil_div(step, parts_[list].every);
  }

  /// Starts to copy the rows that wait to the host, beside the stepping.
  void send_rows(ListId list);
  /// The same once half of the room is used, so that they can be taken while the other half fills.
  void send_ahead(ListId list) {
    const Part& part = parts_[list];
    if (part.sent == part.first && 2 * (part.end - part.first) >= part.capacity) send_rows(list);
  }

  /// Collective. Frees the rows that have been sent, and returns their steps. The root's `visit` gets each,
  /// with all cells in the list's order.
  std::vector<Index> take_rows(ListId list, const std::function<void(std::span<const double>)>& visit);
  [[nodiscard]] Index sent_rows(ListId list) const { return parts_[list].sent - parts_[list].first; }

 private:
  struct Part {
    Index count = 0;
    Index capacity = 1;
    Index every = 1;
    /// Samples are numbered from step 0, and go round the rows. Those from `first` up to `end` wait, and
    /// those up to `sent` are on their way to the host.
    Index first = 0;
    Index sent = 0;
    Index end = 0;
    Box mapped_box;
    Memory map = no_memory();
    Memory mapped_weights = no_memory();
    Memory cells = no_memory();
    Memory weights = no_memory();
    std::unique_ptr<MirroredMemory> samples;
    /// On the root: the places in the list that each rank has.
    std::vector<std::vector<Index>> places;
  };

  const Program& program_;
  const Partition& partition_;
  Machine& machine_;
  IdVector<ListId, Part> parts_;
};

}  // namespace halocline
