#include "case/wall_notes.hpp"

#include <fmt/format.h>

#include "ir/limits.hpp"

namespace halocline {
namespace {

bool is_read_beyond(const Program& program, FieldId field, Side side) {
  return std::ranges::any_of(program.step.stages, [&](const Stage& stage) {
    return std::ranges::any_of(stage.inputs, [&](const StageInput& input) {
      return program.versions[input.version].field == field &&
             (side.high ? input.extent.above : input.extent.below)[side.axis] > 0;
    });
  });
}

std::string effect_of(const Face& face, bool is_coefficient, int inside) {
  if (is_coefficient) {
    if (face.is_polynomial || face.order == 0 || inside == 2) return "";
    return fmt::format(
        "a mirrored coefficient lowers the order from {} to 2; if it is smooth, {{ extrapolate = {} }} "
        "keeps that",
        inside, std::min(inside, limits::wall_order) - 1);
  }
  if (face.order > 0 && face.order < inside) {
    std::string lowers = fmt::format("the order falls from {} to {}", inside, face.order);
    if (face.lags) return lowers + ", since the rule reads the field half a cell or more inside the face";
    if (face.is_polynomial) return lowers;
    return fmt::format("{}, unless the solution is symmetric there; order = {} in the rule keeps it", lowers,
                       std::min(inside, limits::wall_order));
  }
  return face.is_polynomial && face.order > 2
             ? "the polynomial may need as little as half the dt that is stable inside"
             : "";
}

}  // namespace

Names wall_notes(const Program& program) {
  // Fields, by what holds at which faces.
  std::map<std::string, Names> groups;
  for (FieldId id(0); id.number < std::ssize(program.named_fields()); ++id.number) {
    const Field& field = program.fields[id];
    std::map<std::string, Names> faces;
    for (const Side side : sides(program.grid.dims)) {
      const std::string effect = effect_of(field.boundary[side], !field.assigned, program.order);
      if (!effect.empty() && is_read_beyond(program, id, side)) faces[effect].push_back(name_of(side));
    }
    for (const auto& [effect, names] : faces)
      groups[fmt::format("{}: {}", joined(names), effect)].push_back(field.name);
  }
  Names notes;
  for (const auto& [rest, fields] : groups) notes.push_back(fmt::format("{} at {}", joined(fields), rest));
  return notes;
}

}  // namespace halocline
