#include "case/face_tables.hpp"

namespace halocline {

Names with_face_keys(Names keys, int dims) {
  for (const Side side : sides(dims))
    keys.insert(keys.end(), {std::string(axis_names[side.axis]), name_of(side)});
  return keys;
}

Entry entry_for_face(const Entry& table, Side side) {
  const Entry own = table[name_of(side)];
  return own ? own : table[axis_names[side.axis]];
}

}  // namespace halocline
