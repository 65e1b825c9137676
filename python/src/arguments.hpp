#pragma once

#include <mpi.h>
#include <nanobind/stl/array.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "bindings.hpp"
#include "halocline/halocline.hpp"

namespace halocline::python {

// From the values that python/halocline/_arguments.py has checked to the library's. All need the GIL.

/// From `_arrays.Described`.
ArrayOut array_from(nb::handle described);
ArrayIn constant_array_from(nb::handle described);

std::string bytes_from(nb::handle bytes);
/// A message may quote a file's name or contents, which need not be UTF-8.
nb::str text_of(const std::string& message);

/// From `_arguments.Setup`.
struct CaseSetup {
  /// Starts MPI, and is collective.
  explicit CaseSetup(nb::handle setup);

  MPI_Comm communicator = MPI_COMM_NULL;
  /// A path, unless `is_text`.
  std::string source;
  bool is_text = false;
  Options options;
};

}  // namespace halocline::python
