#pragma once

#include "core/lattice.hpp"
#include "decomposition/communicator.hpp"
#include "decomposition/partition.hpp"

namespace halocline {

/// How one array of a view moves from the ranks' subdomains to its files.
///
/// It is cut into **strips** that follow each other in C order. They do not depend on the split, so any ranks
/// can read what others wrote. The ranks take them in turn. All boxes are of the lattice's numbers.
class ViewStrips {
 public:
  ViewStrips(const Lattice& lattice, const Partition& partition);

  [[nodiscard]] const Lattice& lattice() const { return lattice_; }
  [[nodiscard]] const std::vector<Box>& strips() const { return strips_; }

  /// Collective: from the packed cells in this rank's subdomain to the strips `rank`, `rank + size` and so
  /// on.
  [[nodiscard]] std::vector<std::vector<double>> regroup(const Communicator& communicator,
                                                         std::span<const double> own) const;

 private:
  Lattice lattice_;
  std::vector<Box> strips_;
  /// What each rank has.
  std::vector<Box> parts_;
};

}  // namespace halocline
