#include <fmt/format.h>

#include <cmath>

#include "tests/support/cases.hpp"

namespace halocline::test {
namespace {

/// Each statement draws from the dice once, so that the order in which arguments are evaluated cannot matter.
class CaseWriter {
 public:
  explicit CaseWriter(unsigned seed) : dice_(seed), seed_(seed), dims_(std::array{2, 3, 2, 3, 1}[seed % 5]) {
    reach_ = dice_.pick<int>({1, 1, 1, 2, 2, 4});
    assigned_ = {"u", "v", "w"};
    assigned_.resize(dice_.pick<int>({1, 1, 2, 2, 3}));
    fields_ = assigned_;
    if (dice_.one_in(3)) fields_.emplace_back("k");
    for (int axis = 0; axis < dims_; ++axis) periodic_[axis] = dice_.one_in(3);
    reads_previous_ = dice_.one_in(3);
    staggers_ = dice_.one_in(3);
    // Reductions and sources keep a case at depth 1, so most have neither.
    reduces_ = seed % 7 == 4;
    has_sources_ = seed % 4 == 3;
    has_equations_ = seed % 3 == 0;
  }

  std::string text() {
    std::string text = fmt::format("precision = \"{}\"\nseed = {}\n", dice_.one_in(3) ? "f32" : "f64", seed_);
    text += grid();
    for (const std::string& name : fields_) text += field(name);
    text += "[tables]\nseries = { file = '0.5 -0.25 0.125 1', origin = -0.2, spacing = 0.3 }\n";
    text += fmt::format("[derived]\nblend = \"0.5 * {} + 0.01 * x\"\n", read(fields_));
    text += fmt::format("[model]\norder = {}\n", 2 * reach_);
    text += has_equations_ ? equations() : fmt::format("update = \"\"\"\n{}\"\"\"\n", update());
    for (int count = has_sources_ ? dice_.between(1, 3) : 0; count > 0; --count) text += source();
    for (int count = dice_.between(0, 2); count > 0; --count) text += probe(count);
    text += fmt::format("[output]\nfields = ['blend', '{}']\n", joined(fields_, "', '"));
    text += fmt::format("[time]\ndt = 0.0625\nsteps = {}\n", dice_.pick<int>({7, 11, 13}));
    text +=
        fmt::format("[diagnostics]\ntotal = \"sum({} * x)\"\nlow = \"minimum(u)\"\nhigh = \"maximum(u)\"\n",
                    read(fields_));
    if (dice_.one_in(2)) text += "change = \"sqrt(sum((u - u[t-1])^2))\"\n";
    if (dice_.one_in(3)) text += "spread = \"mean((u - mean(u))^2)\"\n";
    return text;
  }

 private:
  std::string grid() {
    // Tiny, for folding and for idle ranks; modest; or wide enough for GPU tiles that touch no face.
    const std::array<std::vector<int>, 3> wide{{{1009, 2503}, {307, 421}, {139, 151}}};
    const int size_class = dice_.between(0, 3);
    std::string text = "[grid]\n";
    for (int axis = 0; axis < dims_; ++axis) {
      int length = size_class == 0 ? dice_.between(1, 5) : dice_.pick<int>({7, 10, 13, 17, 23, 32});
      if (size_class == 3 && axis == 0) length = dice_.pick(wide[dims_ - 1]);
      if (size_class == 3 && axis == 1) length = dice_.pick<int>({67, 79});
      has_cells_[axis] = dice_.one_in(2);
      intervals_[axis] = length - (has_cells_[axis] ? 0 : 1);
      text += fmt::format("{} = {{ {} = {}, origin = -0.3, spacing = {} }}\n", axis_names[axis],
                          has_cells_[axis] ? "cells" : "points", length, dice_.pick<double>({1, 1, 0.7}));
    }
    return text;
  }

  std::string face_value() {
    const std::string_view axis = axis_names[dice_.between(0, dims_ - 1)];
    return dice_.pick<std::string>({"0", "0.5", "'series(t)'", fmt::format("\"0.01 * {} + t\"", axis),
                                    fmt::format("\"sin(3 * t + {})\"", axis)});
  }

  std::string rule() {
    const std::string value = face_value();
    return dice_.pick<std::string>({"\"reflect\"", "\"mirror\"", "\"nearest\"", "\"fixed\"",
                                    "{ constant = " + value + " }", "{ dirichlet = " + value + " }",
                                    "{ neumann = " + value + " }",
                                    "{ robin = { a = 1.5, b = 0.4, c = " + value + " } }"});
  }

  std::string field(const std::string& name) {
    Names rules;
    for (const Side side : sides(dims_)) {
      rules.push_back(name_of(side) + " = " + (periodic_[side.axis] ? "\"periodic\"" : rule()));
    }
    std::string text = fmt::format("[fields.{}]\nboundary = {{ {} }}\n", name, joined(rules));
    text += fmt::format("initial = \"random() - 0.5{}\"\n", name == "u" ? "" : " + 0.3 * " + read({"u"}));
    Names stagger;
    for (int axis = 0; axis < dims_; ++axis) {
      if (staggers_ && has_cells_[axis] && dice_.one_in(2))
        stagger.push_back(fmt::format("'{}'", axis_names[axis]));
    }
    text += fmt::format("stagger = [{}]\n", joined(stagger));
    if (reads_previous_ && name == "u" && dice_.one_in(2)) text += "previous = \"0.9 * u + t\"\n";
    return text;
  }

  std::string read(const Names& names, bool earlier = false) {
    Names entries;
    if (earlier) entries.emplace_back("t-1");
    const int along = dice_.between(0, dims_ - 1);
    for (int axis = 0; axis < dims_; ++axis) {
      if (axis == along || dice_.one_in(4)) {
        entries.push_back(fmt::format("{}{:+}", axis_names[axis], dice_.between(-reach_, reach_)));
      }
    }
    return dice_.pick(names) + "[" + joined(entries) + "]";
  }

  std::string term() {
    const std::string a = read(fields_, reads_previous_ && dice_.one_in(3));
    const std::string b = read(fields_);
    const std::string whole = dice_.pick(fields_);
    const std::string axis(axis_names[dice_.between(0, dims_ - 1)]);
    if (reduces_ && dice_.one_in(3)) {
      return fmt::format(fmt::runtime(dice_.pick<std::string>(
                             {"mean({0})", "maximum({0} - mean({1}))", "minimum({0}) * {1}"})),
                         a, b);
    }
    if (!dice_.one_in(3)) {
      return dice_.pick<std::string>(
          {a, b, a, "0.1 * laplace(" + whole + ")", "diff(" + whole + ", " + axis + ")"});
    }
    const Names forms{"sin({0})",
                      "cos({0} * {1})",
                      "tanh({0})",
                      "erf({0})",
                      "exp(-abs({0}))",
                      "log(1 + {0}^2)",
                      "atan2({0}, {1})",
                      "min({0}, {1})",
                      "max({0}, 0.1)",
                      "{0} % 0.37",
                      "sqrt(abs({0}))",
                      "{0} / (1 + {1}^2)",
                      "random()",
                      "floor(3 * {0}) / 3",
                      "abs(tanh({0}))^1.3",
                      "tan(tanh({0}))",
                      "where({0} > {1}, {0}, 0.2)",
                      "(i{2} + step) % 3 * {0} / 2",
                      "sin({2} + t)",
                      "({0} < 0.1 and not {1} >= 0)",
                      "diff({3}, {2}-1/2) / 2",
                      "diff({3}, {2}, 2) / 8",
                      "normal() / 4",
                      "series({0})",
                      "series(t) * blend",
                      "upwind(tanh({0}), {3}, {2}) / 2",
                      "div_grad(tanh({3})^2, {3}) / 16"};
    return fmt::format(fmt::runtime(dice_.pick(forms)), a, b, axis, whole);
  }

  std::string expression(const std::string& own) {
    std::string text = "0.5 * " + own;
    for (int count = dice_.between(2, 4); count > 0; --count) {
      text += dice_.pick<std::string>({" + 0.21 * ", " - 0.13 * ", " + 0.17 * "});
      text += "(" + term() + ")";
    }
    return text;
  }

  std::string update() {
    std::string text;
    std::string own = "u";
    if (dice_.one_in(3)) {
      text = "flux = " + term() + "\n";
      own = "(flux - flux[x-1] + u)";
    }
    const bool at_once = dice_.one_in(2);
    Names values;
    for (const std::string& name : assigned_) {
      // A lone term may be a plain copy, or read no field at all.
      values.push_back(name != "u" && dice_.one_in(4) ? term() : expression(name == "u" ? own : name));
      if (!at_once) text += name + " = " + values.back() + "\n";
    }
    if (at_once) text += joined(assigned_) + " = " + joined(values) + "\n";
    if (dice_.one_in(4)) text += "u = " + expression("u") + "\n";
    return text;
  }

  std::string equations() {
    std::string text =
        fmt::format("integrator = '{}'\n", dice_.pick<std::string_view>({"euler", "heun", "ssprk3", "rk4"}));
    text += "equations = \"\"\"\n";
    for (const std::string& name : assigned_) {
      const auto left = dice_.pick<std::string>({"d/dt ", "d/dt ", "d2/dt2 ", name == "u" ? "d/dt " : ""});
      text += left + name + " = " + expression(left.empty() ? "u" : name) + "\n";
    }
    return text + (dice_.one_in(3) ? "u = max(u, -0.2)\n\"\"\"\n" : "\"\"\"\n");
  }

  /// Often on a face, a cell's centre or the border between two.
  std::string points() {
    Names all;
    for (int count = dice_.between(1, 12); count > 0; --count) {
      Names coordinates;
      for (int axis = 0; axis < dims_; ++axis) {
        const double last = intervals_[axis];
        const double anywhere = dice_.fraction() * last;
        const auto place = dice_.pick<double>({0, last, anywhere, anywhere, std::floor(2 * anywhere) / 2});
        coordinates.push_back(fmt::format("{0} = '-0.3 + {1} * d{0}'", axis_names[axis], place));
      }
      all.push_back("{ " + joined(coordinates) + " }");
    }
    return "at = [" + joined(all) + "]\n";
  }

  std::string source() {
    std::string text = fmt::format("[[sources]]\nfield = '{}'\n", dice_.pick(assigned_));
    text += points();
    return text + fmt::format("value = '0.1 * ({}) + t / 8'\n", term());
  }

  std::string probe(int number) {
    std::string text = fmt::format("[probes.p{}]\nevery = {}\n", number, dice_.pick<int>({1, 5, 5, 13}));
    text += points();
    const std::string general = term();
    return text + fmt::format("value = '{}'\n",
                              dice_.pick<std::string>({"u", "u - u[t-1]", assigned_.back(), general}));
  }

  Dice dice_;
  unsigned seed_;
  int dims_;
  int reach_ = 1;
  Names assigned_;
  Names fields_;
  std::array<bool, max_axes> periodic_{};
  std::array<bool, max_axes> has_cells_{};
  std::array<int, max_axes> intervals_{};
  bool reads_previous_ = false;
  bool staggers_ = false;
  bool reduces_ = false;
  bool has_sources_ = false;
  bool has_equations_ = false;
};

}  // namespace

std::string random_case(unsigned seed) { return CaseWriter(seed).text(); }

}  // namespace halocline::test
