#include "bindings.hpp"

NB_MODULE(_core, module) {
  using namespace halocline::python;
  // A daemon thread, or a traceback that is kept, may hold a solver to the end.
  nb::set_leak_warnings(false);
  module.attr("version") = HALOCLINE_VERSION;
  translate_errors();
  bind_mpi(module);
  bind_views(module);
  bind_solver(module);
  bind_run(module);
  bind_filters(module);
}
