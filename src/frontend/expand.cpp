#include "frontend/expand.hpp"

#include <fmt/format.h>

#include <cmath>

#include "frontend/lower.hpp"
#include "ir/limits.hpp"

namespace halocline {

void Expander::spend(std::size_t values) {
  definitions_.spent += values;
  if (definitions_.spent <= limits::written_out_values) return;
  throw TooLarge(
      fmt::format("the case passes the limit of {} values once functions, loops and arrays are written out",
                  limits::written_out_values));
}

Symbolic Expander::copy_of(const Symbolic& value, const Span* used_at) {
  spend(value.items.size());
  Symbolic copy{.kind = value.kind, .single = value.single, .labels = value.labels};
  if (used_at != nullptr) copy.single.span = *used_at;
  for (const Symbolic& item : value.items) copy.items.push_back(copy_of(item, used_at));
  return copy;
}

Symbolic Expander::value(const Expr& expr) try {
  if (frame_.call || open_loops_ > 0) spend(1);
  if (++nesting_ > limits::written_out_nesting)
    throw TooLarge(fmt::format("once it is written out, this is nested more than {} deep", nesting_ - 1));
  Symbolic result;
  switch (expr.kind) {
    case Expr::Kind::Number: result = Symbolic::of({.span = here(expr.span), .number = expr.number}); break;
    case Expr::Kind::Name: result = name(expr); break;
    case Expr::Kind::Call: result = call(expr); break;
    case Expr::Kind::Subscript: result = subscript(expr); break;
    case Expr::Kind::List: result = Symbolic::of(values(expr.operands)); break;
    case Expr::Kind::Comprehension:
    case Expr::Kind::Generator: result = comprehension(expr); break;
    default: result = operation(expr, values(expr.operands));
  }
  --nesting_;
  return result;
} catch (const TooLarge& error) {
  throw ExpressionError(here(expr.span), error.what());
}

std::vector<Symbolic> Expander::values(std::span<const Expr> all) {
  std::vector<Symbolic> found;
  found.reserve(all.size());
  for (const Expr& expr : all) found.push_back(value(expr));
  return found;
}

Symbolic Expander::axes(const Span& span) const {
  if (definitions_.dims == 0)
    throw ExpressionError(span, "this needs the grid's axes; name them under [grid], if only as x = {}");
  Symbolic all = Symbolic::of({}, names_of_axes(definitions_.dims));
  for (const std::string& axis : all.labels)
    all.items.emplace_back(Symbolic::of(name_at(axis, span))).single.is_known = true;
  return all;
}

Symbolic Expander::name(const Expr& expr) {
  const Span span = here(expr.span);
  if (const auto index = frame_.indices.find(expr.name); index != frame_.indices.end())
    return copy_of(index->second, &span);
  // A mistake in an argument is shown where the argument was written.
  if (const auto local = frame_.locals.find(expr.name); local != frame_.locals.end())
    return copy_of(local->second, frame_.call ? nullptr : &span);
  if (const auto array = definitions_.arrays.find(expr.name); array != definitions_.arrays.end())
    return copy_of(array->second, &span);
  if (definitions_.names.contains(expr.name) || definitions_.other_names.contains(expr.name) ||
      is_reserved(expr.name))
    return Symbolic::of(name_at(expr.name, span));
  if (expr.name == "axes") return axes(span);
  if (!frame_.call) return Symbolic::of(name_at(expr.name, span));
  // Left to lowering, it could meet a local of the model.
  Names known(definitions_.names.begin(), definitions_.names.end());
  for (const auto* group : {&frame_.indices, &frame_.locals, &definitions_.arrays}) {
    for (const auto& [other, meaning] : *group) known.push_back(other);
  }
  throw ExpressionError(span,
                        fmt::format("unknown name '{}'{}; a function sees its arguments, and the case's "
                                    "parameters and fields",
                                    expr.name, near_miss(expr.name, known)));
}

Symbolic Expander::operation(const Expr& expr, std::vector<Symbolic> operands) {
  const Span span = here(expr.span);
  const bool has_items = std::ranges::any_of(operands, &Symbolic::is_array);
  const bool may_fold = expr.kind != Expr::Kind::Call || contains({"abs", "floor", "min", "max"}, expr.name);
  return item_by_item(std::move(operands), span, [&](std::vector<Expr> own) {
    if (has_items) spend(own.size());
    Expr made{.kind = expr.kind,
              .span = span,
              .name = expr.name,
              .operands = std::move(own),
              .operators = expr.operators};
    return may_fold ? simplified(std::move(made)) : std::move(made);
  });
}

Index Expander::whole_number(const Expr& expr, const std::string& what) const {
  const double number =
      expr.kind == Expr::Kind::Number ? expr.number : evaluated(expr, what, definitions_.parameter);
  if (number == std::floor(number) && std::abs(number) < 0x1p53) return static_cast<Index>(number);
  throw ExpressionError(expr.span, fmt::format("{} must be a whole number, but this is {}", what, number));
}

Symbolic Expander::items_of(const Expr& loop) {
  if (loop.operands.size() == 1) {
    Symbolic array = shared_as(Expr::Kind::Named, value(loop.operands[0]));
    if (array.is_array()) return array;
    throw ExpressionError(here(loop.operands[0].span),
                          "a loop goes over a range such as 0..8, over 'axes', or over an array");
  }
  const Index first = whole_number(single(loop.operands[0]), "the end of a range");
  const Index last = whole_number(single(loop.operands[1]), "the end of a range");
  spend(std::max<Index>(0, last + 1 - first));
  Symbolic range{.kind = Symbolic::Kind::Array};
  for (Index index = first; index <= last; ++index)
    range.items.push_back(Symbolic::of(known_number(static_cast<double>(index), {})));
  return range;
}

void Expander::each_round(std::span<const Expr> loops, const std::function<void()>& round) {
  if (loops.empty()) {
    round();
    return;
  }
  const Expr& loop = loops[0];
  try {
    Symbolic all = items_of(loop);
    const std::map<std::string, Symbolic> outer = frame_.indices;
    ++open_loops_;
    for (Symbolic& item : all.items) {
      spend(1);
      if (as_axis(item.single)) item.single.is_known = true;
      frame_.indices[loop.name] = std::move(item);
      each_round(loops.subspan(1), round);
    }
    --open_loops_;
    frame_.indices = outer;
  } catch (const TooLarge& error) {
    throw ExpressionError(here(loop.span), error.what());
  }
}

Symbolic Expander::comprehension(const Expr& expr) {
  const std::span loops = std::span(expr.operands).subspan(1);
  Symbolic result{.kind = Symbolic::Kind::Array};
  each_round(loops, [&] {
    const Expr& index = frame_.indices.at(loops[0].name).single;
    if (loops.size() == 1 && as_axis(index) && !contains(result.labels, index.name))
      result.labels.push_back(index.name);
    result.items.push_back(value(expr.operands[0]));
  });
  if (result.labels.size() != result.items.size()) result.labels.clear();
  return result;
}

Symbolic Expander::entry_for(const Symbolic& base, const Expr& entry) {
  const bool is_label = entry.kind == Expr::Kind::Name && contains(base.labels, entry.name) &&
                        !frame_.indices.contains(entry.name) && !frame_.locals.contains(entry.name);
  return is_label ? Symbolic::of(name_at(entry.name, here(entry.span))) : value(entry);
}

std::size_t Expander::item_number(const Symbolic& array, const Expr& index, const Span& span,
                                  bool may_grow) const {
  const auto label = std::ranges::find(array.labels, index.name);
  if (index.kind == Expr::Kind::Name && label != array.labels.end()) return label - array.labels.begin();
  const std::optional<int> axis = as_axis(index);
  if (axis && !may_grow) {
    const auto arrays = std::ranges::count_if(array.items, &Symbolic::is_array);
    if (!array.labels.empty() || array.items.size() > max_axes ||
        (arrays > 0 && arrays < std::ssize(array.items))) {
      throw ExpressionError(span,
                            fmt::format("an axis alone picks a vector's component, and this array has "
                                        "none for {}; for all its items at this cell, leave the index out",
                                        index.name));
    }
  }
  const Index number = axis ? *axis : whole_number(index, "an index");
  if (number >= 0 && (may_grow || number < std::ssize(array.items))) return number;
  throw ExpressionError(span, fmt::format("there is no item {} in an array of {}; they count from 0",
                                          axis ? index.name : std::to_string(number), array.items.size()));
}

Symbolic Expander::subscript(const Expr& expr) {
  Symbolic base = value(expr.operands[0]);
  const std::span written = std::span(expr.operands).subspan(1);
  std::vector<Symbolic> entries;
  for (const Expr& entry : written) entries.push_back(entry_for(base, entry));
  const bool has_offsets = std::ranges::any_of(entries, [](const Symbolic& entry) {
    return entry.is_array() || (is_displacement(entry.single) && !as_axis(entry.single));
  });

  std::vector<Symbolic> operands(1);
  for (std::size_t k = 0; k < entries.size(); ++k) {
    const Span span = here(written[k].span);
    if (entries[k].is_array()) {
      for (Symbolic& item : entries[k].items)
        operands.push_back(Symbolic::of(single_of(std::move(item), span)));
    } else if (!base.is_array() || (has_offsets && is_displacement(entries[k].single))) {
      operands.push_back(std::move(entries[k]));
    } else {
      const std::size_t number = item_number(base, single_of(std::move(entries[k]), span), span, false);
      base = Symbolic(std::move(base.items[number]));
    }
  }
  if (operands.size() == 1) return base;
  operands[0] = std::move(base);
  const Span span = here(expr.span);
  return item_by_item(std::move(operands), span, [&](std::vector<Expr> own) -> Expr {
    return {.kind = Expr::Kind::Subscript, .span = span, .operands = std::move(own)};
  });
}

}  // namespace halocline
