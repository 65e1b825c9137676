#pragma once

#include <netcdf.h>

#include "support/late_library.hpp"

namespace halocline {

/// It is loaded only for a netCDF file, since it brings some forty other libraries with it.
struct NetcdfLibrary {
  LateLibrary library{HALOCLINE_NETCDF_LIBRARY, "install the netCDF C library, which reads this file"};
  HC_LATE_FUNCTION(open, nc_open);
  HC_LATE_FUNCTION(close, nc_close);
  HC_LATE_FUNCTION(message, nc_strerror);
  HC_LATE_FUNCTION(format, nc_inq_format);
  HC_LATE_FUNCTION(counts, nc_inq);
  HC_LATE_FUNCTION(groups, nc_inq_grps);
  HC_LATE_FUNCTION(group_name, nc_inq_grpname);
  HC_LATE_FUNCTION(dimension, nc_inq_dim);
  HC_LATE_FUNCTION(variable, nc_inq_var);
  HC_LATE_FUNCTION(chunking, nc_inq_var_chunking);
  HC_LATE_FUNCTION(filter, nc_inq_var_filter);
  HC_LATE_FUNCTION(set_cache, nc_set_chunk_cache);
  HC_LATE_FUNCTION(user_type, nc_inq_user_type);
  HC_LATE_FUNCTION(type, nc_inq_type);
  HC_LATE_FUNCTION(attribute, nc_inq_att);
  HC_LATE_FUNCTION(attribute_name, nc_inq_attname);
  HC_LATE_FUNCTION(numbers, nc_get_att_double);
  HC_LATE_FUNCTION(text, nc_get_att_text);
  HC_LATE_FUNCTION(strings, nc_get_att_string);
  HC_LATE_FUNCTION(free_strings, nc_free_string);
  HC_LATE_FUNCTION(read, nc_get_vara);
};

inline const NetcdfLibrary& netcdf() {
  static const NetcdfLibrary loaded;
  return loaded;
}

/// The fewest bytes that this netCDF-3 file has if it is whole. The library would read zeros beyond the end
/// of a shorter one.
double classic_netcdf_bytes(int file);

}  // namespace halocline
