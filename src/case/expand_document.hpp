#pragma once

#include "case/document.hpp"

namespace halocline {

/// The same case with an entry for each item of its arrays: the field `v` becomes `v_x` and `v_y`. Its
/// expressions then come with functions and loops written out.
Document expand_document(Document document);

}  // namespace halocline
