#pragma once

#include "core/precision.hpp"

namespace halocline::filter {

/// The way back from the C++ type that `with_type` gives.
template <class Real>
inline constexpr Precision precision_of = sizeof(Real) == sizeof(float) ? Precision::F32 : Precision::F64;

}  // namespace halocline::filter
