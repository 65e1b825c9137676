#pragma once

#include <nanobind/nanobind.h>

namespace halocline::python {

namespace nb = nanobind;

// Each adds one part to the module `halocline._core`, whose stub is python/halocline/_core.pyi.

/// From then on, every C++ exception reaches Python as one of those in python/halocline/_errors.py.
void translate_errors();
void bind_filters(nb::module_& module);
void bind_mpi(nb::module_& module);
void bind_run(nb::module_& module);
void bind_solver(nb::module_& module);
void bind_views(nb::module_& module);

}  // namespace halocline::python
