// Writes the types that all skeletons take: the grid's axes, the boundary rules, and how arrays are stored.
#include <fmt/format.h>

#include "kernels/cuda/codegen/code.hpp"
#include "kernels/upright.hpp"
#include "transforms/variation.hpp"

namespace halocline {
namespace {

std::string field_rules(CodeContext& context, FieldId field, int dims, int axes) {
  const Program& program = context.program;
  const Field ruled = with_rules_of(program.fields[field], axes);
  std::string functions;
  std::string folds;
  std::string ghosts;
  // A call would take longer than such a rule.
  constexpr int short_cost = 4;
  bool are_short = true;
  for (const Side side : sides(program.grid.dims)) {
    const Face& face = ruled.boundary[side];
    const int number = face_number(upright(side, dims));
    if (face.ghost == no_node) continue;
    are_short = are_short && whole_cost(program.graph, face.ghost) <= short_cost;
    folds +=
        fmt::format("    if (face == {}) return {{{}, {}}};\n", number, face.fold.mirrors, face.fold.pivot);
    const std::string name = fmt::format("ghost{}_{}", field.number, number);
    functions += ghost_function(program, face, dims, name, context.parameters);
    ghosts += fmt::format("    if (face == {}) return {}(site, distance, image);\n", number, name);
  }
  const NodeId number = ghost_number(program, ruled);
  return functions +
         fmt::format(R"(struct Rules{} {{
  static constexpr bool only_copy = {}, is_one_number = {}, are_short = {};
  static HC_INLINE Real number() {{ return {}; }}
  static HC_INLINE Fold fold(int face) {{
{}    return {{}};
  }}
  static HC_INLINE Real ghost(int face, const Site<Index>& site, double distance, Real image) {{
{}    return image;
  }}
}};

)",
                     field.number, only_copies(program, ruled), number != no_node, are_short,
                     number == no_node ? "0" : context.parameters.expression(program.graph, number), folds,
                     ghosts);
}

}  // namespace

std::string space_code(const Domain& domain) {
  std::string text = "  struct Space {\n";
  for (int axis = 0; axis < max_axes; ++axis)
    text +=
        fmt::format("    using {} = Line<{}, {}>;\n", "XYZ"[axis], domain.size[axis], !domain.periodic[axis]);
  return text + "  };\n";
}

std::string kept_type(const Pass& pass, const Value& value) {
  if (!value.region) return value.storage.is_mask ? "KeptInBytes" : "KeptWhole";
  return fmt::format("KeptInParts<{}, {}>", first_parts(pass).at(value.region), part_count(value.region));
}

std::string storage_type(const Pass& pass, ValueId input) {
  const std::vector<ValueId> alike = inputs_with_alike_planes(pass);
  const auto place = std::ranges::find(alike, input);
  return fmt::format("InputStorage<{}, {}>", pass.values[input].storage.is_mask,
                     place == alike.end() ? -1 : place - alike.begin());
}

std::string rules_code(CodeContext& context, const Pass& pass, int dims, int axes) {
  std::set<FieldId> fields;
  std::string text;
  for (const Value& value : pass.values) {
    if ((pass.is_input(value) || value.read != Extent{}) && fields.insert(value.field).second)
      text += field_rules(context, value.field, dims, axes);
  }
  return text;
}

}  // namespace halocline
