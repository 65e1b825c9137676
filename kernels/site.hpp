#ifndef HALOCLINE_KERNELS_SITE_HPP
#define HALOCLINE_KERNELS_SITE_HPP

#include "lang/elementary.hpp"
#include "lang/noise.hpp"

namespace halocline {

/// What a generated cell function knows besides the values it reads. The indices are global, on the
/// kernel's axes.
template <class Number>
struct Site {
  Number x;
  Number y;
  Number z;
  double step;
  const double* scalars;
};

}  // namespace halocline

#endif
