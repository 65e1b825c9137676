#include "io/formats/output/picture.hpp"

#include <fmt/format.h>

#include <cmath>

#include "io/formats/cell_size.hpp"
#include "io/formats/tiff/series.hpp"

namespace halocline {
namespace {

/// Gives each axis of an array its part in a TIFF file.
class AxisCasting {
 public:
  AxisCasting(const NewArray& array, const Destination& destination)
      : array_(array),
        destination_(destination),
        axes_(array.annotations.axes),
        parts_(array.shape.size(), '\0') {
    axes_.resize(array.shape.size());
    picture_ = {.type = array.type, .is_ome = destination.is_ome, .is_big = destination.is_big};
    const int leading = cast_page_axes();
    cast_letters(leading);
    add_counters(leading);
    for (int place = 0; place < std::ssize(parts_); ++place) add_ramp(place);
  }

  [[nodiscard]] const Picture& picture() const { return picture_; }

 private:
  using Kind = ArrayAxis::Kind;

  [[noreturn]] void refuse(std::string_view cause) const {
    const ArrayInfo info{.shape = array_.shape, .axes = axes_};
    destination_.refuse(
        fmt::format("the array has shape {}, but {}; write it as HDF5, with a name that ends in .h5",
                    info.shape_and_axes(), cause));
  }

  /// Returns how many axes come before those of a page.
  int cast_page_axes() {
    const Shape& shape = array_.shape;
    auto place = static_cast<int>(shape.size());
    const auto take_samples = [&] {
      picture_.samples = shape[--place];
      picture_.is_rgb = axes_[place].kind == Kind::Colour && (shape[place] == 3 || shape[place] == 4);
      parts_[place] = 'S';
    };
    if (place > 1 && axes_[place - 1].separates()) take_samples();
    for (const char letter : {'X', 'Y'}) {
      while (place > 1 && axes_[place - 1].separates() && shape[place - 1] == 1) --place;
      if (place == 0 || (axes_[place - 1].separates() && shape.size() > 1)) break;
      (letter == 'X' ? picture_.columns : picture_.rows) = shape[--place];
      parts_[place] = letter;
    }
    const bool has_rows = parts_.find('Y') != std::string::npos;
    if (!has_rows && !std::all_of(axes_.begin(), axes_.begin() + place, std::mem_fn(&ArrayAxis::separates)))
      refuse("in a TIFF file nothing comes between y and x, and one axis at most after them");
    if (picture_.samples == 1 && place > 0 && axes_[place - 1].kind == Kind::Colour) {
      take_samples();
      picture_.is_planar = picture_.samples > 1;
    }
    constexpr Index longest_side = (Index{1} << 31U) - 1;
    constexpr Index most_samples = 65535;
    if (std::max(picture_.rows, picture_.columns) > longest_side || picture_.samples > most_samples)
      refuse("a TIFF file's page has under 2^31 rows and columns, and at most 65535 samples in a pixel");
    return place;
  }

  /// Axes that say what they are come first, and long ones before those of length 1. The others take what is
  /// left, from the inside out.
  void cast_letters(int leading) {
    for (const auto& [is_long, by_name] :
         {std::pair{true, true}, {true, false}, {false, true}, {false, false}}) {
      for (int place = leading; place-- > 0;) {
        if ((array_.shape[place] > 1) != is_long || parts_[place] != 0) continue;
        const std::string_view letters = letters_for(place, by_name);
        const std::size_t free = letters.find_first_not_of(parts_);
        if (free != std::string::npos) parts_[place] = letters[free];
      }
    }
  }

  [[nodiscard]] std::string_view letters_for(int place, bool by_name) const {
    const ArrayAxis& axis = axes_[place];
    if (axis.kind == Kind::Time) return "T";
    if (axis.kind == Kind::Channel || axis.kind == Kind::Colour) return "C";
    if (by_name) return axis.grid_axis() == 2 ? "Z" : "";
    if (inner_kind(place) != "other") return "";
    return array_.shape[place] > 1 ? "ZTC" : "Z";
  }

  /// In OME's words.
  [[nodiscard]] std::string inner_kind(int place) const {
    const ArrayAxis& axis = axes_[place];
    if (axis.kind == Kind::Site) return "tile";
    if (axis.name == "wavelength") return "lambda";
    return axis.name == "angle" || axis.name == "lifetime" ? axis.name : "other";
  }

  void add_counters(int leading) {
    std::vector<PageCounter>& counters = picture_.counters;
    std::string spare = "TCZ";
    for (int place = 0; place < leading; ++place) {
      if (array_.shape[place] > 1) std::erase(spare, parts_[place]);
    }
    for (int place = 0; place < leading; ++place) {
      const Index length = array_.shape[place];
      if (length == 1) continue;
      if (destination_.format == Destination::Format::Slices && picture_.files == 1) {
        picture_.files = length;
        picture_.stacking_axis = parts_[place] != 0 ? tiff::axis_for(parts_[place]).name : axes_[place].name;
        if (parts_[place] != 0) spare += parts_[place];
      } else if (parts_[place] != 0) {
        counters.push_back({parts_[place], length});
      } else {
        if (counters.empty() || counters.back().inner_length > 1) {
          if (spare.empty()) refuse("a TIFF file has no place for so many axes");
          counters.push_back({spare[0]});
          spare.erase(0, 1);
        }
        counters.back().inner_kind = inner_kind(place);
        counters.back().inner_length = length;
      }
    }
    // Those of length 1 go where ImageJ has them.
    constexpr std::string_view usual = "TZC";
    for (const char letter : spare) {
      counters.insert(std::ranges::find_if(counters,
                                           [&](const PageCounter& counter) {
                                             return usual.find(counter.letter) > usual.find(letter);
                                           }),
                      {letter});
    }
    constexpr Index most_pages = Index{1} << 20U;
    if (std::max(picture_.pages(), picture_.files) > most_pages)
      refuse(fmt::format("a TIFF file may have at most {0} pages, and a folder {0} slices", most_pages));
  }

  void add_ramp(int place) {
    const char letter = parts_[place];
    const ArrayAxis& axis = axes_[place];
    if (std::string_view("XYZT").find(letter) == std::string::npos) return;
    const std::string name = tiff::axis_for(letter).name;
    const auto own = axis.grid_axis();
    const bool is_renamed = axis.kind == Kind::Time ? letter != 'T' : own && "XYZ"[*own] != letter;
    if (array_.shape[place] > 1 && is_renamed)
      picture_.warnings.push_back(
          fmt::format("a TIFF file has its own order of axes, so '{:.60}' becomes {}", axis.name, name));
    const Annotations& notes = array_.annotations;
    if (notes.cell_sizes.empty()) return;
    if (const std::optional<Ramp>& size = notes.cell_sizes[place]) {
      const auto unit = find_unit(size->units);
      picture_.ramps[letter] = {size->spacing > 0 ? size->first : 0, std::abs(size->spacing),
                                unit ? std::string(unit->symbol) : size->units};
      if (size->spacing < 0)
        picture_.warnings.push_back(
            fmt::format("the coordinates fall along {}, but TIFF keeps only their spacing", name));
    } else if (notes.coordinates[place] && array_.shape[place] > 1) {
      picture_.warnings.push_back(
          fmt::format("the coordinates along {} are uneven, so TIFF cannot keep them", name));
    }
  }

  const NewArray& array_;
  const Destination& destination_;
  ArrayAxes axes_;
  /// A letter for each axis, or 0.
  std::string parts_;
  Picture picture_;
};

bool fits_imagej(const Picture& picture) {
  std::string order;
  for (const PageCounter& counter : picture.counters) {
    if (counter.inner_length > 1) return false;
    order += counter.letter;
  }
  // Readers take samples for the channels if they are planes, or if the two counts agree.
  return order == "TZC" && !picture.is_planar && (picture.samples == 1 || picture.count('C') == 1);
}

/// OME has a closed list of units.
void drop_foreign_units(Picture& picture) {
  std::erase_if(picture.ramps, [&](const auto& item) {
    const auto& [letter, ramp] = item;
    const auto unit = find_unit(ramp.units);
    if (unit ? unit->is_time == (letter == 'T') : ramp.units.empty() && letter != 'T') return false;
    picture.warnings.push_back(
        fmt::format("OME cannot keep the spacing along {}, which {}", tiff::axis_for(letter).name,
                    ramp.units.empty() ? "has no unit" : "is in " + ramp.units.substr(0, 60)));
    return true;
  });
}

/// Most readers of ImageJ's description know one unit of length. It is the first axis's, or else the
/// nanometre.
void share_length_unit(Picture& picture, double smallest_spacing) {
  std::optional<Unit> shared;
  for (const char letter : {'X', 'Y', 'Z'}) {
    const auto found = picture.ramps.find(letter);
    const auto own = found == picture.ramps.end() ? std::nullopt : find_unit(found->second.units);
    if (!own || own->is_time) continue;
    Ramp& ramp = found->second;
    if (!shared) shared = ramp.spacing < smallest_spacing ? find_unit("nm") : own;
    const Unit unit = shared.value_or(*own);
    ramp = {converted(ramp.first, *own, unit), converted(ramp.spacing, *own, unit), std::string(unit.symbol)};
  }
}

/// ImageJ has a pixel's size as a fraction of two 32-bit numbers.
void fit_resolution(Picture& picture) {
  constexpr double limit = 1e9;
  share_length_unit(picture, 1 / limit);
  for (const char letter : {'X', 'Y'}) {
    if (!picture.ramps.contains(letter)) continue;
    if (const double spacing = picture.ramps[letter].spacing; spacing >= 1 / limit && spacing <= limit)
      continue;
    picture.warnings.push_back(
        fmt::format("ImageJ cannot keep the spacing along {}, which is too large or too small",
                    tiff::axis_for(letter).name));
    picture.ramps.erase(letter);
  }
}

void warn_of_readers(Picture& picture) {
  const std::string type = picture.type.name();
  const auto warn = [&](const std::string& text) { picture.warnings.push_back(text); };
  if (type == "i64" || type == "u64") {
    warn(fmt::format(
        "neither ImageJ nor OME has {}, so Fiji will not open the output; --dtype chooses another type",
        type));
  } else if (picture.is_ome) {
    return;
  } else if (type == "f64" || type == "i8") {
    warn(
        fmt::format("Fiji opens {} only through its Bio-Formats importer; --dtype f32 opens directly", type));
  } else if (picture.samples > 1 && !(picture.is_rgb && type == "u8")) {
    warn(fmt::format("Fiji opens pixels of {} {} samples only through its Bio-Formats importer",
                     picture.samples, type));
  }
}

}  // namespace

Index Picture::count(char letter) const {
  const PageCounter& counter = *std::ranges::find(counters, letter, &PageCounter::letter);
  return counter.length * counter.inner_length;
}

Picture picture_of(const NewArray& array, const Destination& destination) {
  Picture picture = AxisCasting(array, destination).picture();
  if (!picture.is_ome && !fits_imagej(picture)) {
    picture.is_ome = true;
    picture.warnings.emplace_back(
        "ImageJ's axes are time, z, channel, y and x in that order, so the output gets OME metadata, which "
        "Fiji "
        "reads through its Bio-Formats importer");
  }
  (picture.is_ome ? drop_foreign_units : fit_resolution)(picture);
  warn_of_readers(picture);
  return picture;
}

}  // namespace halocline
