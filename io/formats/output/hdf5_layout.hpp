#pragma once

#include "io/formats/output/destination.hpp"
#include "io/hdf5/shared_file.hpp"

namespace halocline {

/// On the root: makes the hidden file an HDF5 file with the array's annotations and no cells yet. If it has
/// no `chunk`, returns where its first byte goes. Throws `RunError`.
Index lay_out_hdf5(const SharedFile& file, const Destination& destination, const NewArray& array,
                   const std::optional<Shape>& chunk);

}  // namespace halocline
