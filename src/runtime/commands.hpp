#pragma once

#include <variant>

#include "core/phase.hpp"
#include "decomposition/transport.hpp"
#include "kernels/backend.hpp"

namespace halocline {
namespace command {

/// Packs or unpacks halos, or wraps them round within one rank.
struct Copy {
  std::vector<BoxCopy> copies;
  Stream stream;
};

struct StartExchange {
  std::unique_ptr<Channel> channel;
};

/// Its `StartExchange` is earlier in the same list.
struct FinishExchange {
  Channel* channel;
};

/// Later work on the stream waits for all that is now on the other one.
struct Await {
  Stream stream;
};

struct RunKernel {
  ReadyLaunch launch;
};

/// Rounds the accumulators that a stage's kernels have filled into its scalars.
struct Reduce {
  const Stage* stage;
  /// How to merge each result's accumulators over the ranks first. Empty if this rank reduces alone.
  std::vector<Reduction> merged;
};

/// The work that follows on the stream is timed as this phase.
struct EnterPhase {
  Stream stream;
  Phase phase;
};

}  // namespace command

using Command = std::variant<command::Copy, command::StartExchange, command::FinishExchange, command::Await,
                             command::RunKernel, command::Reduce, command::EnterPhase>;

/// A round on fixed buffers, with every decision taken. It can be run any number of times.
using CommandList = std::vector<Command>;

}  // namespace halocline
