#include "case/initial.hpp"

#include <fmt/format.h>

#include <cmath>

#include "case/face_tables.hpp"
#include "case/input_coordinates.hpp"
#include "ir/limits.hpp"

namespace halocline {
namespace {

Index pad_at(const Entry& value, Side side, Constants& constants) {
  Entry pad = value["pad"];
  if (pad.is_table()) {
    const Entry face = entry_for_face(pad, side);
    pad = face ? face : pad["default"];
  }
  return pad ? constants.whole_number(pad, 0, limits::axis_length) : 0;
}

void check_array(const Entry& value, CaseFiles& files) {
  CaseFiles::allow_keys(value, {"pad", "resample", "flip", "coordinates"});
  const std::vector<Index>& shape = files.shape(value).shape;
  if (const Entry resample = value["resample"]) resample.choice({"linear", "nearest"});
  if (const Entry coordinates = value["coordinates"]) coordinates.choice({"check", "ignore"});
  if (const Entry pad = value["pad"]; pad.is_table())
    pad.allow_keys(with_face_keys({"default"}, static_cast<int>(shape.size())));
}

bool ignores_coordinates(const Entry& value) {
  return value["coordinates"] && value["coordinates"].string() == "ignore";
}

}  // namespace

InitialValues::InitialValues(const Entry& root, CaseFiles& files)
    : fields_(root["fields"]), grid_(root["grid"]), like_(grid_["like"]), files_(files) {
  for (const Entry& field : fields_.entries()) {
    for (const Entry& value : {field["initial"], field["previous"]}) {
      if (value.is_table()) check_array(arrays_.emplace_back(value), files);
    }
  }
}

ImpliedGrid InitialValues::implied_grid() const {
  if (like_ && !fields_[like_.string()]["initial"].is_table()) {
    Names read;
    for (const Entry& field : fields_.entries()) {
      if (field["initial"].is_table()) read.push_back(field.key());
    }
    like_.fail(fmt::format("no field '{}' has its initial values from a file{}", like_.string(),
                           suggestion(like_.string(), read)));
  }
  if (arrays_.empty()) return {};
  const auto plain = std::ranges::find_if(arrays_, [](const Entry& value) { return !value["resample"]; });
  Entry value = plain == arrays_.end() ? arrays_[0] : *plain;
  if (like_) value = fields_[like_.string()]["initial"];
  const std::vector<Index>& shape = files_.shape(value).shape;
  ImpliedGrid implied{static_cast<int>(shape.size()), [value, shape](Constants& constants, int axis) {
                        return shape.rbegin()[axis] + pad_at(value, {axis, false}, constants) +
                               pad_at(value, {axis, true}, constants);
                      }};
  if (like_) implied.place = std::bind_front(&InitialValues::place_axis, this, value);
  return implied;
}

void InitialValues::place_axis(const Entry& value, Constants& constants, int axis, Index length,
                               Axis& line) const {
  const ArrayShape& array = files_.shape(value);
  const std::optional<AxisSpan>& span = array.axes[axis].span;
  if (!span || !span->is_even) {
    like_.fail(fmt::format("{} has {} coordinates along {}; give that axis a 'spacing' or a 'range'",
                           files_.path(value).string(), span ? "uneven" : "no", axis_names[axis]));
  }
  const Index below = pad_at(value, {axis, false}, constants);
  const Index cells = length - below - pad_at(value, {axis, true}, constants);
  const Index stored = array.shape.rbegin()[axis];
  const double own = std::abs(span->spacing);
  const double lowest = span->first + std::min(0.0, static_cast<double>(stored - 1) * span->spacing);
  const Index ends = line.points ? 1 : 0;
  // A resampled array keeps its extent.
  line.spacing = cells == stored || cells <= ends
                     ? own
                     : own * static_cast<double>(stored - ends) / static_cast<double>(cells - ends);
  const bool is_staggered =
      fields_[like_.string()]["stagger"].words().contains(std::string(axis_names[axis]));
  const double in_cell = is_staggered ? own : own / 2;
  line.faces[0] = lowest - (line.points ? 0 : in_cell) - static_cast<double>(below) * line.spacing;
}

std::array<std::string, max_axes> InitialValues::units() const {
  constexpr std::size_t longest = 100;
  std::array<std::string, max_axes> all;
  for (int axis = 0; like_ && axis < max_axes; ++axis) {
    const Entry own = grid_[axis_names[axis]];
    const std::optional<AxisSpan>& span = files_.shape(fields_[like_.string()]["initial"]).axes[axis].span;
    if (!span || span->units.size() > longest ||
        (own.is_table() && (own["spacing"] || own["range"] || own["origin"])))
      continue;
    all[axis] = as_utf8(span->units);
  }
  return all;
}

std::string InitialValues::cure_for_shape(const Entry& value, const std::vector<Index>& needed) const {
  const ArrayShape& array = files_.shape(value);
  if (array.shape.size() > needed.size()) {
    const auto* spare = std::ranges::find_if(
        array.axes, [](const ArrayShape::Axis& one) { return one.axis.kind != ArrayAxis::Kind::Plain; });
    return fmt::format("; select = {{ {} = 0 }} picks one index of an axis",
                       spare == array.axes.end() ? array.words[0] : spare->axis.name);
  }
  if (array.shape.size() < needed.size()) return "";
  if (std::equal(needed.begin(), needed.end(), array.shape.rbegin()))
    return fmt::format("; it is transposed, and transpose = {} reverses its axes",
                       !files_.name(value).is_transposed);
  if (std::ranges::is_permutation(needed, array.shape))
    return "; it is transposed, so save it with its axes in that order";
  return "; resample = \"linear\" fits another shape";
}

Names InitialValues::warnings(const std::vector<InputArray>& inputs, const Grid& grid) const {
  Names all;
  for (const InputArray& input : inputs) {
    const Entry& value = *std::ranges::find(arrays_, input.key, &Entry::path);
    if (ignores_coordinates(value)) continue;
    for (const std::string& warning : coordinate_warnings(files_.shape(value), files_.path(value).string(),
                                                          input.fit, grid, split(input.key, '.')[1]))
      all.push_back(value.located(warning + ", and coordinates = \"ignore\" keeps it as it is"));
  }
  return all;
}

Fit InitialValues::fit(const Entry& value, const Grid& grid, Stagger stagger, Constants& constants) const {
  const ArrayShape& array = files_.shape(value);
  const std::vector<Index>& shape = array.shape;
  const Entry resample = value["resample"];
  Fit fit;
  std::vector<Index> unpadded(grid.dims);
  for (int axis = 0; axis < grid.dims; ++axis) {
    AxisFit& line = fit[axis];
    line.first = pad_at(value, {axis, false}, constants);
    line.cells = unpadded.rbegin()[axis] =
        grid.domain.size[axis] - line.first - pad_at(value, {axis, true}, constants);
    if (line.cells < 1) {
      value["pad"].fail(
          fmt::format("the padding takes {} of the {} cells along {}, and leaves none for the array",
                      grid.domain.size[axis] - line.cells, grid.domain.size[axis], axis_names[axis]));
    }
    if (axis < std::ssize(shape)) line.length = shape.rbegin()[axis];
    if (stagger[axis]) line.values = AxisFit::Values::Staggered;
    if (grid.axes[axis].points) line.values = AxisFit::Values::AtPoints;
    line.nearest = resample && resample.string() == "nearest";
    const std::optional<AxisSpan>& span = array.axes[axis].span;
    line.is_flipped = like_ && !value["flip"] && !ignores_coordinates(value) && span && span->spacing < 0;
  }
  const Entry flip = value["flip"];
  for (const Entry& axis : flip && !flip.is_list() ? std::vector{flip} : flip.children())
    fit[axis.choice(names_of_axes(grid.dims))].is_flipped = true;
  if (shape == unpadded || (resample && shape.size() == unpadded.size())) return fit;
  const Names order(axis_names.rend() - grid.dims, axis_names.rend());
  value.fail(fmt::format("{} in {} has shape {}, but the grid needs {}{}, in the order ({}){}", array.dataset,
                         files_.path(value).string(), format_shape(shape), format_shape(unpadded),
                         value["pad"] ? " inside the padding" : "", joined(order),
                         cure_for_shape(value, unpadded)));
}

std::vector<InputArray> InitialValues::apply(ProgramBuilder& builder, Constants& constants) const {
  const std::vector<Entry>& fields = fields_.entries();
  std::vector<InputArray> inputs;
  const auto start = [&](FieldId field, TimeLevel level, const Entry& value) {
    if (!value.is_table()) {
      value.locating([&] { builder.start(field, level, value ? value.expression() : Expr{}); });
      return;
    }
    const Fit fitted = fit(value, builder.so_far().grid, builder.so_far().fields[field].stagger, constants);
    ArrayName array = files_.name(value);
    array.dataset = files_.shape(value).dataset;
    const bool holds_bytes = files_.shape(value).holds_bytes && (!value["resample"] || fitted[0].nearest);
    inputs.push_back(
        {value.path(), builder.start_from_array(field, level), std::move(array), fitted, holds_bytes});
  };
  std::vector<bool> started(fields.size());
  DefinitionChain chain;
  const std::function<void(FieldId)> start_in_order = [&](FieldId field) {
    if (started[field.number]) return;
    const Entry value = fields[field.number]["initial"];
    for (const Token& name : value.is_string() ? names_in(value.expression()) : std::vector<Token>{}) {
      if (const auto other = builder.so_far().find_field(name.text)) {
        chain.follow(value, name, [&] { start_in_order(*other); });
      }
    }
    for (const FieldId other : builder.read_by_rules(field)) {
      chain.follow(fields[field.number], {.text = fields[other.number].key()},
                   [&] { start_in_order(other); });
    }
    start(field, TimeLevel::Current, value);
    started[field.number] = true;
  };
  for (FieldId field(0); field.number < std::ssize(fields); ++field.number) {
    chain.begin(fields[field.number].key());
    start_in_order(field);
  }
  for (FieldId field(0); field.number < std::ssize(fields); ++field.number) {
    const Entry previous = fields[field.number]["previous"];
    if (!previous) continue;
    if (!builder.so_far().fields[field].assigned) {
      previous.fail("the model never assigns this field, so it has no earlier values");
    }
    start(field, TimeLevel::Previous, previous);
  }
  return inputs;
}

}  // namespace halocline
