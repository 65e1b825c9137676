#pragma once

#include "case/expansion.hpp"

namespace halocline {

/// The keys of a field that has no components, or of one component.
const Names& keys_of_a_field();

/// A field for each component of this one, or else just itself. `expansion` learns of them.
std::vector<Entry> fields_for(const Entry& field, Expansion& expansion);

/// A list has an item for each component, and so may an expression.
Entry for_component(const Entry& value, Pick pick);

}  // namespace halocline
