#pragma once

namespace halocline {

/// From now on, HDF5's calls of the function of this name go to `replacement`.
void redirect_hdf5_import(const char* name, void* replacement);

}  // namespace halocline
