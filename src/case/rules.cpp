#include "case/rules.hpp"

#include <fmt/format.h>

#include <map>

#include "case/face_tables.hpp"
#include "ir/limits.hpp"

namespace halocline {
namespace {

const Names& plain_rules() {
  static const Names names{"periodic", "wrap", "reflect", "mirror", "nearest", "fixed"};
  return names;
}

const Names& valued_rules() {
  static const Names names{"constant", "dirichlet", "neumann", "robin", "extrapolate"};
  return names;
}

const Entry& value_of(const Entry& rule) {
  return rule.entries()[rule.entries()[0].key() == "order" ? 1 : 0];
}

RuleKind kind_of(const Entry& rule) {
  static const std::map<std::string, RuleKind> kinds{
      {"periodic", RuleKind::Periodic}, {"wrap", RuleKind::Periodic},          {"reflect", RuleKind::Reflect},
      {"mirror", RuleKind::Mirror},     {"nearest", RuleKind::Nearest},        {"fixed", RuleKind::Fixed},
      {"constant", RuleKind::Constant}, {"dirichlet", RuleKind::Dirichlet},    {"neumann", RuleKind::Neumann},
      {"robin", RuleKind::Robin},       {"extrapolate", RuleKind::Extrapolate}};
  if (rule.is_string()) {
    const std::string& name = rule.string();
    if (contains(plain_rules(), name)) return kinds.at(name);
    Names all = plain_rules();
    append(all, valued_rules());
    const std::string nearest = nearest_name(name, all).value_or("");
    if (!contains(valued_rules(), nearest)) {
      rule.fail(fmt::format("unknown rule '{}'{}", name, suggestion(name, all)));
    }
    rule.fail(fmt::format("'{}' is not a whole rule; did you mean {{ {} = {} }}?", name, nearest,
                          nearest == "robin" ? "{ a = 1, b = 1, c = 0 }" : "0"));
  }
  if (!rule.is_table()) rule.fail("expected a rule, such as \"reflect\" or { dirichlet = 0 }");
  Names keys = valued_rules();
  keys.emplace_back("order");
  rule.allow_keys(keys);
  if (rule.entries().size() != (rule["order"] ? 2 : 1)) {
    rule.fail(fmt::format("a rule has exactly one of the keys {}", joined(valued_rules())));
  }
  if (rule["robin"]) rule["robin"].allow_keys({"a", "b", "c"});
  const RuleKind kind = kinds.at(value_of(rule).key());
  if (rule["order"] && kind < RuleKind::Dirichlet)
    rule["order"].fail("an order is for dirichlet, neumann and robin");
  return kind;
}

/// As opposed to a table of rules by face.
bool is_one_rule(const Entry& boundary) {
  if (!boundary.is_table()) return static_cast<bool>(boundary);
  return std::ranges::any_of(boundary.entries(),
                             [](const Entry& entry) { return contains(valued_rules(), entry.key()); });
}

void check_boundary(const Entry& boundary, int dims) {
  Names faces = with_face_keys({"default"}, dims);
  if (!is_one_rule(boundary)) {
    for (const Entry& entry : boundary.entries()) {
      for (const Side side : sides(max_axes)) {
        if (side.axis >= dims && (entry.key() == axis_names[side.axis] || entry.key() == name_of(side))) {
          entry.fail(fmt::format("the grid has no axis '{}'", axis_names[side.axis]));
        }
      }
    }
    append(faces, valued_rules());
    boundary.allow_keys(faces);
    for (const Entry& rule : boundary.entries()) kind_of(rule);
    return;
  }
  if (boundary.is_table() && std::ranges::any_of(faces, [&](const std::string& face) {
        return static_cast<bool>(boundary[face]);
      })) {
    boundary.fail("this mixes a rule with rules by face; put the rule for the other faces under 'default'");
  }
  kind_of(boundary);
}

Entry named_rule(const Entry& boundary, Side side) {
  return is_one_rule(boundary) ? Entry{} : entry_for_face(boundary, side);
}

bool is_periodic(const Entry& rule) { return rule && kind_of(rule) == RuleKind::Periodic; }

Rule read_rule(ProgramBuilder& builder, const Entry& entry, Side side, Constants& constants) {
  Rule rule{.kind = kind_of(entry)};
  if (entry.is_string()) return rule;
  const Entry& given = value_of(entry);
  if (rule.kind == RuleKind::Extrapolate) {
    rule.order = 1 + static_cast<int>(constants.whole_number(given, 0, limits::wall_order - 1));
    return rule;
  }
  if (entry["order"])
    rule.order = static_cast<int>(constants.whole_number(entry["order"], 2, limits::wall_order));
  const auto value = [&](const Entry& part) {
    return part.locating([&] { return builder.boundary_value(part.expression(), side); });
  };
  if (rule.kind != RuleKind::Robin) {
    rule.values[0] = value(given);
    return rule;
  }
  rule.values = {value(given["a"]), value(given["b"]), value(given["c"])};
  const Graph& graph = builder.so_far().graph;
  if (graph.constant_value(rule.values[0]) == 0.0 && graph.constant_value(rule.values[1]) == 0.0) {
    given.fail("with a and b both 0, the rule says nothing about the field");
  }
  return rule;
}

}  // namespace

BoundaryRules::BoundaryRules(const Entry& root, int dims)
    : grid_rules_(root["grid"]["boundary"]), dims_(dims) {
  check_boundary(grid_rules_, dims);
  const Entry fields = root["fields"];
  for (const Entry& field : fields.entries()) check_boundary(field["boundary"], dims);
  for (const Side side : sides(dims)) {
    Entry wrapping = named_rule(grid_rules_, side);
    for (const Entry& field : fields.entries()) {
      if (!is_periodic(wrapping)) wrapping = choose(field, side).rule;
    }
    if (!is_periodic(wrapping)) continue;
    periodic_[side.axis] = true;
    for (const Entry& field : fields.entries()) {
      for (const bool high : {false, true}) {
        const auto [rule, is_explicit, is_inherited] = choose(field, {side.axis, high});
        if (!is_explicit || is_periodic(rule)) continue;
        rule.fail(fmt::format(
            "{} makes {} periodic, which holds for both faces and all fields, but this is another rule "
            "for {}; a rule for the remaining faces goes under 'default'",
            wrapping.path(), axis_names[side.axis], name_of({side.axis, high})));
      }
    }
  }
}

BoundaryRules::Choice BoundaryRules::choose(const Entry& field, Side side) const {
  const Entry own = field["boundary"];
  if (is_one_rule(own)) return {own, true};
  if (const Entry rule = named_rule(own, side)) return {rule, true};
  if (own["default"]) return {own["default"], false};
  if (const Entry rule = named_rule(grid_rules_, side)) return {rule, true, true};
  return {is_one_rule(grid_rules_) ? grid_rules_ : grid_rules_["default"], false, true};
}

void BoundaryRules::apply(ProgramBuilder& builder, FieldId field, const Entry& entry,
                          Constants& constants) const {
  for (const Side side : sides(dims_)) {
    const Choice choice = choose(entry, side);
    if (!choice.rule || periodic_[side.axis]) continue;
    choice.rule.locating([&] {
      Rule rule = read_rule(builder, choice.rule, side, constants);
      rule.is_inherited = choice.is_inherited;
      builder.set_rule(field, side, rule);
    });
  }
}

}  // namespace halocline
