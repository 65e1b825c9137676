#pragma once

#include "case/case.hpp"

namespace halocline {

/// Readers of real files, and of the arrays that a caller gives in their place.
FileReaders case_readers(const GivenArrays& given = {});

}  // namespace halocline
