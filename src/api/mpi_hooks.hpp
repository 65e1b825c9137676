#pragma once

namespace halocline {

/// For a module that is loaded late. If MPI or HDF5 was there before it, HDF5's writes would go straight to
/// MPI, and a full disk could pass unnoticed.
void claim_hdf5_writes();

}  // namespace halocline
