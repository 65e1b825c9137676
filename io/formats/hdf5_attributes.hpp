#pragma once

#include "io/formats/packing.hpp"
#include "io/hdf5/handles.hpp"

namespace halocline::h5 {

/// The narrowest of this host's types that holds it; nothing unless it is a real number or an integer.
std::optional<ElementType> element_of(hid_t type);

NumericAttribute numbers_in(hid_t owner, const char* name);

inline AttributeReader attributes_of(hid_t owner) {
  return {[owner](const char* name) { return numbers_in(owner, name); },
          [owner](const char* name) { return text_in(owner, name); }};
}

/// The name from a call of HDF5 that fills a buffer and returns the name's length.
template <class Call>
std::string name_from(const Call& call) {
  std::string name(std::max<ssize_t>(call(nullptr, 0), 0), '\0');
  call(name.data(), name.size() + 1);
  return name;
}

}  // namespace halocline::h5
