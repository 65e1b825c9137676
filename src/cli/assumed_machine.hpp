#pragma once

#include "cli/commands.hpp"

namespace halocline::cli {

/// The options, with the back end that the flags imply. Throws `InputError` if they name another.
SolverOptions with_implied_backend(SolverOptions options, const NodeFlags& nodes);

/// The card to plan for without running on it: the one that is named, or an H100 if there is none here.
/// Otherwise null.
const KnownGpu* assumed_gpu(const SolverOptions& options, const NodeFlags& nodes, bool has_gpu);

/// The links of a job that is not running yet, on devices like those of `here`. Those that it has measured
/// hold.
Network likely_network(const Machine& here, const KnownGpu* assumed, const NodeFlags& nodes);

}  // namespace halocline::cli
