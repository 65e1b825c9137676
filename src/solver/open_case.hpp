#pragma once

#include "case/case.hpp"
#include "decomposition/communicator.hpp"

namespace halocline {

/// Collective: the root reads the file. Throws `SharedError`.
std::string shared_case_text(const Communicator& communicator, const fs::path& path);

/// Collective: the root reads the file, and every rank checks the case. Throws `SharedError`.
Case open_case(const Communicator& communicator, const fs::path& path, const Names& overrides,
               const TransformObserver& on_transform = {});
Case open_case(const Communicator& communicator, const GivenCase& given);

}  // namespace halocline
