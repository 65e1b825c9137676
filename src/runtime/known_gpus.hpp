#pragma once

#include "runtime/machine.hpp"

namespace halocline {

/// A card that need not be here, by its maker's figures for the SXM module.
struct KnownGpu {
  std::string_view name;
  GpuLimits limits;
  int gigabytes = 0;
  /// Bytes a second each way over NVLink.
  double link = 0;
  /// The f32 instructions that a multiprocessor can issue in a nanosecond.
  double issue_rate = 0;

  /// What is free once a program has started on it.
  [[nodiscard]] double memory() const { return (gigabytes - 2) * 0x1p30; }
  /// "an H100 with 80 GB at 3.35 TB/s".
  [[nodiscard]] std::string description() const;
  /// The H100's, in proportion to those figures.
  [[nodiscard]] CostModel costs() const;
  [[nodiscard]] Network network(int gpus_per_host) const;
};

/// The first, an H100, is the usual one.
std::span<const KnownGpu> known_gpus();

}  // namespace halocline
