#pragma once

#include "case/case.hpp"

namespace halocline {

/// Those of real files.
FileReaders case_readers(const GivenArrays& given = {});

}  // namespace halocline
