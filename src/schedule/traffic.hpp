#pragma once

#include "decomposition/partition.hpp"
#include "schedule/estimate.hpp"

namespace halocline {

/// What a rank receives before a pass that is run again and again, when coefficients' halos are already
/// there.
struct Traffic {
  struct OverLink {
    Index messages = 0;
    double bytes = 0;
  };

  OverLink near;
  OverLink far;
  /// The part of those two that lies in the faces across x.
  double bytes_across_x = 0;
  /// What goes round a periodic axis by a plain copy.
  double wrapped_bytes = 0;

  [[nodiscard]] double bytes() const { return near.bytes + far.bytes; }
};

/// A rank that has as many neighbours as any.
int middle_rank(const Partition& partition);

/// For the rank that is worst off. `wraps` are the axes on which the pass's kernel needs no halo.
Traffic traffic_of(const Program& program, const Partition& partition, const Network& network,
                   const Pass& pass, AxisFlags wraps);

/// The seconds that a pass's exchange adds to it.
struct ExchangeTime {
  double packing = 0;
  /// Those on the links that no work hides.
  double waiting = 0;
  /// Whether it pays to compute the interior meanwhile, and the rim afterwards.
  bool overlaps = false;
};

/// What the time of an exchange depends on, besides its traffic and the network.
struct ExchangeSetting {
  /// The seconds that the pass's kernel takes on the whole subdomain.
  double computing = 0;
  /// As in `Estimate`.
  Offset rim;
  /// The bytes a second that a rank's copy reads and writes, and the seconds to start one.
  double copying = infinity();
  double launch = 0;
};

ExchangeTime exchange_time(const Traffic& traffic, const Partition& partition, const Network& network,
                           const ExchangeSetting& setting);

}  // namespace halocline
