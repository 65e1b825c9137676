// The `fields` and `dtype` of [output] and of its views.
#pragma once

#include "case/case.hpp"
#include "case/entry.hpp"
#include "frontend/builder.hpp"

namespace halocline {

/// The arrays that `owner`, which is [output] or a view, holds. Each becomes one of the program's quantities,
/// unless it is one already. If it `averages`, it takes no integer types.
std::vector<OutputArray> read_output_arrays(const Entry& root, const Entry& owner, bool averages,
                                            ProgramBuilder& builder);

/// Once all have been read: refuses names that the files cannot take, and types for arrays that none holds.
void check_output_arrays(const Entry& root, const Program& program);

}  // namespace halocline
