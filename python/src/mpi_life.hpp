#pragma once

namespace halocline::python {

/// Makes MPI and HDF5 ready for the library. Call it, with the GIL, before anything that needs either. MPI is
/// started unless mpi4py has done so, and then ended when the process exits. Later calls are quick.
void start_mpi();

}  // namespace halocline::python
