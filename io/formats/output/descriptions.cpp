// The texts in which a TIFF file that we write describes its axes.
#include <fmt/format.h>

#include <bit>

#include "io/formats/output/picture.hpp"
#include "io/formats/tiff/series.hpp"

namespace halocline {
namespace {

/// A line of ImageJ's description is ASCII, with Java's escapes.
std::string imagej_unit(const Ramp& ramp) {
  if (ramp.units.empty()) return std::string(tiff::imagej_no_unit);
  if (ramp.units == "\u00C5") return R"(\u00C5)";
  if (ramp.units == "in") return "inch";
  constexpr std::size_t longest = 60;
  std::string unit = ramp.units.substr(0, longest);
  // Readers look for markup and keys anywhere in a description.
  std::ranges::replace_if(
      unit,
      [](char c) { return c < ' ' || c > '~' || std::string_view("\\=<:").find(c) != std::string::npos; },
      '_');
  return unit;
}

std::string imagej_description(const Picture& picture, int brightest) {
  std::string text = fmt::format("ImageJ=1.11a\nimages={}\n", picture.pages());
  const auto add = [&](std::string_view key, const auto& value) {
    text += fmt::format("{}={}\n", key, value);
  };
  for (const auto& [letter, key] : {std::pair{'C', "channels"}, {'Z', "slices"}, {'T', "frames"}}) {
    if (picture.count(letter) > 1) add(key, picture.count(letter));
  }
  if (picture.pages() > std::max(picture.count('Z'), picture.count('T'))) add("hyperstack", "true");
  if (picture.count('C') > 1) add("mode", "grayscale");
  std::string common_unit;
  for (const auto& [letter, axis] : {std::pair{'X', "x"}, {'Y', "y"}, {'Z', "z"}}) {
    if (!picture.ramps.contains(letter)) continue;
    const Ramp& ramp = picture.ramps.at(letter);
    if (common_unit.empty()) add("unit", common_unit = imagej_unit(ramp));
    if (imagej_unit(ramp) != common_unit) add(fmt::format("{}unit", axis), imagej_unit(ramp));
    if (letter == 'Z') add("spacing", ramp.spacing);
    if (ramp.first != 0) add(fmt::format("{}origin", axis), -ramp.first / ramp.spacing);
  }
  if (picture.ramps.contains('T')) {
    const Ramp& ramp = picture.ramps.at('T');
    add("finterval", ramp.spacing);
    if (ramp.units != "s") add("tunit", imagej_unit(ramp));
  }
  add("loop", "false");
  if (brightest > 0 && picture.samples == 1) text += fmt::format("min=0\nmax={}\n", brightest);
  return text;
}

std::string ome_type(ElementType type) {
  if (type.kind == ElementType::Kind::Float) return type.bytes == 4 ? "float" : "double";
  return fmt::format("{}int{}", type.kind == ElementType::Kind::Unsigned ? "u" : "", 8 * type.bytes);
}

/// The units are those that `find_unit` knows.
std::string ome_sizes(const Picture& picture) {
  std::string text;
  for (const auto& [letter, ramp] : picture.ramps) {
    std::string unit = ramp.units.empty() ? std::string(tiff::ome_no_unit) : ramp.units;
    // As UTF-8, since Bio-Formats gives up on a character's number.
    if (unit.starts_with('u')) unit.replace(0, 1, "\u00B5");
    text += fmt::format(R"( {0}="{1}" {0}Unit="{2}")",
                        letter == 'T' ? "TimeIncrement" : fmt::format("PhysicalSize{}", letter), ramp.spacing,
                        unit);
  }
  return text;
}

/// The axes that are split in two, as a reference for the image and the annotation itself.
std::pair<std::string, std::string> ome_modulo(const Picture& picture) {
  std::string splits;
  for (const PageCounter& counter : picture.counters) {
    if (counter.inner_length == 1) continue;
    splits += fmt::format(R"(<ModuloAlong{} Type="{}" Start="0" Step="1" End="{}"/>)", counter.letter,
                          counter.inner_kind, counter.inner_length - 1);
  }
  if (splits.empty()) return {};
  return {R"(<AnnotationRef ID="Annotation:0"/>)",
          R"(<StructuredAnnotations><XMLAnnotation ID="Annotation:0" )"
          R"(Namespace="openmicroscopy.org/omero/dimension/modulo"><Value>)"
          R"(<Modulo namespace="http://www.openmicroscopy.org/Schemas/Additions/2011-09">)" +
              splits + "</Modulo></Value></XMLAnnotation></StructuredAnnotations>"};
}

std::string ome_description(const Picture& picture) {
  std::string order;
  for (const PageCounter& counter : picture.counters) order.insert(order.begin(), counter.letter);
  std::string channels;
  for (Index channel = 0; channel < picture.count('C'); ++channel)
    channels += fmt::format(R"(<Channel ID="Channel:0:{}" SamplesPerPixel="{}"/>)", channel, picture.samples);
  const auto [reference, annotation] = ome_modulo(picture);
  return fmt::format(
      R"(<?xml version="1.0" encoding="UTF-8"?><OME xmlns="{0}" )"
      R"(xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance" xsi:schemaLocation="{0} {0}/ome.xsd" )"
      R"(Creator="{1}"><Image ID="Image:0"><Pixels ID="Pixels:0" DimensionOrder="XY{2}" Type="{3}" )"
      R"(SizeX="{4}" SizeY="{5}" SizeZ="{6}" SizeC="{7}" SizeT="{8}" BigEndian="{9}" Interleaved="{10}"{11}>)"
      R"({12}<TiffData IFD="0" PlaneCount="{13}"/></Pixels>{14}</Image>{15}</OME>)",
      "http://www.openmicroscopy.org/Schemas/OME/2016-06", tiff::own_software, order, ome_type(picture.type),
      picture.columns, picture.rows, picture.count('Z'), picture.count('C') * picture.samples,
      picture.count('T'), std::endian::native == std::endian::big, picture.samples > 1 && !picture.is_planar,
      ome_sizes(picture), channels, picture.pages(), reference, annotation);
}

}  // namespace

std::string description_of(const Picture& picture, int brightest) {
  return picture.is_ome ? ome_description(picture) : imagej_description(picture, brightest);
}

}  // namespace halocline
