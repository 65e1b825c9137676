// Arrays that are stored only near some faces of the grid.
#pragma once

#include "core/layout.hpp"

namespace halocline {

/// The layers at each face outside which an array is 0. Without a value, it is the whole grid.
using Region = std::optional<Extent>;

/// Past any halo and any padding.
inline constexpr Index far_away = Index{1} << 50U;
inline constexpr Box everywhere{{-far_away, -far_away, -far_away}, {far_away, far_away, far_away}};

/// Disjoint boxes that cover a region, one for each face that has layers. They are open towards the outside,
/// and along x they begin and end at multiples of 4 cells, so that a kernel can move 16 bytes at once.
std::vector<Box> boxes_of(const Region& region, Offset grid_size);

/// For each axis, the most layers that a region's boxes have at a face.
Offset stored_layers(const Region& region, Offset grid_size);

/// How much of the grid a region's boxes take, from 0 to 1.
double region_share(const Region& region, Offset grid_size);

/// An array holds what each of its region's boxes has of its layout, one after the other.
std::vector<ArrayView> parts_of(const ArrayView& array, const std::vector<Box>& boxes);
Index bytes_of(const Layout& layout, const std::vector<Box>& boxes);

}  // namespace halocline
