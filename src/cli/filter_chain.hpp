#pragma once

#include "cli/commands.hpp"
#include "io/formats/section.hpp"
#include "support/number_table.hpp"

namespace halocline::cli {

/// Chooses the axes of `input` that the flags filter, and completes the job. `kernels` has an item for each
/// filter, which is empty unless that reads one. Returns warnings, and throws `InputError`.
Names describe_chain(const std::vector<FilterFlags>& filters, const std::vector<NumberTable>& kernels,
                     Section& input, FilterJob& job);

}  // namespace halocline::cli
