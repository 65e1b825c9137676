#include "case/initial.hpp"

#include <fmt/format.h>

#include "lang/limits.hpp"

namespace halocline {
namespace {

Index pad_at(const Entry& value, Side side, Constants& constants) {
  Entry pad = value["pad"];
  if (pad.is_table()) {
    const Entry face = pad[name_of(side)] ? pad[name_of(side)] : pad[axis_names[side.axis]];
    pad = face ? face : pad["default"];
  }
  return pad ? constants.whole_number(pad, 0, limits::axis_length) : 0;
}

void check_array(const Entry& value, CaseFiles& files) {
  CaseFiles::allow_keys(value, {"pad", "resample"});
  const std::vector<Index>& shape = files.shape(value).shape;
  if (const Entry resample = value["resample"]) resample.choice({"linear", "nearest"});
  if (!value["pad"].is_table()) return;
  Names faces{"default"};
  for (const Side side : sides(static_cast<int>(shape.size())))
    faces.insert(faces.end(), {std::string(axis_names[side.axis]), name_of(side)});
  value["pad"].allow_keys(faces);
}

}  // namespace

InitialValues::InitialValues(Entry fields, CaseFiles& files) : fields_(std::move(fields)), files_(files) {
  for (const Entry& field : fields_.entries()) {
    for (const Entry& value : {field["initial"], field["previous"]}) {
      if (value.is_table()) check_array(arrays_.emplace_back(value), files);
    }
  }
}

ImpliedGrid InitialValues::implied_grid() const {
  if (arrays_.empty()) return {};
  const auto plain = std::ranges::find_if(arrays_, [](const Entry& value) { return !value["resample"]; });
  const Entry& value = plain == arrays_.end() ? arrays_[0] : *plain;
  const std::vector<Index>& shape = files_.shape(value).shape;
  return {static_cast<int>(shape.size()), [value, shape](Constants& constants, int axis) {
            return shape.rbegin()[axis] + pad_at(value, {axis, false}, constants) +
                   pad_at(value, {axis, true}, constants);
          }};
}

Fit InitialValues::fit(const Entry& value, const Grid& grid, Stagger stagger, Constants& constants) const {
  const auto& [dataset, shape] = files_.shape(value);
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
  }
  if (shape == unpadded || (resample && shape.size() == unpadded.size())) return fit;
  const Names order(axis_names.rend() - grid.dims, axis_names.rend());
  value.fail(
      fmt::format("{} in {} has shape {}, but the grid needs {}{}, in the order ({}){}", dataset,
                  files_.path(value).string(), format_shape(shape), format_shape(unpadded),
                  value["pad"] ? " inside the padding" : "", joined(order),
                  shape.size() == unpadded.size() ? "; resample = \"linear\" fits another shape" : ""));
}

std::vector<InputArray> InitialValues::apply(ProgramBuilder& builder, Constants& constants) const {
  const std::vector<Entry>& fields = fields_.entries();
  std::vector<InputArray> inputs;
  const auto start = [&](int field, Level level, const Entry& value) {
    if (!value.is_table()) {
      value.locating([&] { builder.start(field, level, value ? value.expression() : Expr{}); });
      return;
    }
    const Fit fitted = fit(value, builder.so_far().grid, builder.so_far().fields[field].stagger, constants);
    ArrayName array = files_.name(value);
    array.dataset = files_.shape(value).dataset;
    inputs.push_back({value.path(), builder.start_from_array(field, level), std::move(array), fitted});
  };
  std::vector<bool> started(fields.size());
  DefinitionChain chain;
  const std::function<void(int)> start_in_order = [&](int field) {
    if (started[field]) return;
    const Entry value = fields[field]["initial"];
    for (const Token& name : value.is_string() ? names_in(value.expression()) : std::vector<Token>{}) {
      if (const auto other = builder.so_far().find_field(name.text)) {
        chain.follow(value, name, [&] { start_in_order(*other); });
      }
    }
    start(field, Level::Current, value);
    started[field] = true;
  };
  for (int field = 0; field < std::ssize(fields); ++field) {
    chain.begin(fields[field].key());
    start_in_order(field);
  }
  for (int field = 0; field < std::ssize(fields); ++field) {
    const Entry previous = fields[field]["previous"];
    if (!previous) continue;
    if (!builder.so_far().fields[field].assigned) {
      previous.fail("the model never assigns this field, so it has no earlier values");
    }
    start(field, Level::Previous, previous);
  }
  return inputs;
}

}  // namespace halocline
