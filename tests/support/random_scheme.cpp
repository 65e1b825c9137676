#include <fmt/format.h>

#include "tests/support/cases.hpp"

namespace halocline::test {
namespace {

/// Each statement draws from the dice once, so that the order in which arguments are evaluated cannot matter.
class SchemeWriter {
 public:
  explicit SchemeWriter(unsigned seed) : dice_(seed), dims_(std::array{3, 2, 3, 1, 2, 3, 2}[seed % 7]) {
    for (int axis = 0; axis < dims_; ++axis) {
      periodic_[axis] = dice_.one_in(3);
      length_[axis] = axis == 0 ? dice_.pick<int>({48, 61, 70, 75}) : dice_.pick<int>({15, 16, 19});
    }
    has_plain_ends_ = dice_.one_in(2);
    has_plain_edges_ = seed % 4 == 0;
    is_light_ = seed % 3 != 0;
  }

  RandomScheme scheme() {
    std::string text = fmt::format("precision = '{}'\n[grid]\n", dice_.one_in(2) ? "f32" : "f64");
    for (int axis = 0; axis < dims_; ++axis)
      text += fmt::format("{} = {{ {} = {} }}\n", axis_names[axis], dice_.one_in(3) ? "points" : "cells",
                          length_[axis]);
    for (const std::string& name : fields_) text += field(name);
    text += model();
    for (int count = dice_.between(0, 2); count > 0; --count) {
      text += fmt::format("[[sources]]\nfield = '{}'\n", dice_.one_in(2) ? "u" : "v");
      text += points();
      text += fmt::format("value = '{}'\n",
                          dice_.pick<std::string>({"ricker(t, 0.1) * k", "t", "0.1 * " + read("u")}));
    }
    for (int count = dice_.between(0, 2); count > 0; --count) {
      text += fmt::format("[probes.p{}]\nevery = {}\n", count, dice_.pick<int>({1, 1, 3}));
      text += points();
      text += fmt::format("value = '{}'\n",
                          dice_.pick<std::string>({"u", "v", "sin(u) / (2 + k) + t", "diff(v, x)"}));
    }
    return {text + "[time]\ndt = 0.0625\nsteps = 5\n[diagnostics]\ntotal = 'sum(u + v)'\n", dims_,
            has_plain_ends_ || periodic_[dims_ - 1], is_light_};
  }

 private:
  std::string field(const std::string& name) {
    const bool is_one_number = dice_.one_in(3) || has_plain_edges_;
    Names rules;
    for (const Side side : sides(dims_)) {
      const auto value = dice_.pick<std::string>({"0", "0.5", "'0.01 * x + t'"});
      auto rule = dice_.pick<std::string>({"'reflect'", "'mirror'", "'nearest'", "'fixed'",
                                           "{ constant = " + value + " }", "{ dirichlet = " + value + " }",
                                           "{ neumann = " + value + " }"});
      if (has_plain_ends_ && side.axis == dims_ - 1) rule = "{ constant = " + value + " }";
      if (is_one_number) rule = "{ constant = 0.25 }";
      rules.push_back(name_of(side) + " = " + (periodic_[side.axis] ? "'periodic'" : rule));
    }
    return fmt::format("[fields.{}]\ninitial = 'random() - 0.5'\nboundary = {{ {} }}\n", name, joined(rules));
  }

  std::string read(const std::string& name) {
    const std::string_view axis = axis_names[dice_.between(0, dims_ - 1)];
    return fmt::format("{}[{}{:+}]", name, axis, dice_.pick<int>({-1, 1}));
  }

  /// Dear enough to be shared.
  std::string dear(const std::string& a, const std::string& b) {
    const Names forms{"{0} / (1 + {1}^2)",
                      "sqrt(1 + {0}^2) * {1}",
                      "where({0} * {1} > 0, {0} * {1} / ({0} + {1}), 0)",
                      "tanh({0} + {1})",
                      "({0} + sin(x)) / (2 + abs({1}))",
                      "(random() - {0}) / (3 + {1}^2)"};
    return fmt::format(fmt::runtime(dice_.pick(forms)), a, b);
  }

  std::string model() {
    std::string text = "a = " + dear("u", dice_.pick(fields_)) + "\n";
    std::string change = "0.1 * k";
    for (int axis = 0; axis < dims_; ++axis) {
      const std::string_view name = axis_names[axis];
      const std::string other = is_light_ ? "v" : read(dice_.pick(fields_));
      const std::string layer = dice_.one_in(2) ? fmt::format(" * exp(-{0} / n{0})", name) : "";
      text += fmt::format("f{} = ({}){}\n", name, dear(fmt::format("a[{}+1]", name), other), layer);
      change += fmt::format(
          fmt::runtime(dice_.pick<std::string>({" + f{0} - f{0}[{0}-1]", " + f{0}[{0}-2] - f{0}[{0}-1]"})),
          name);
    }
    const std::string other = read(is_light_ ? "u" : "a");
    const auto earlier = dice_.pick<std::string>({"v", "v[t-1]"});
    if (is_light_)
      return fmt::format("[model]\nupdate = '''\n{}u = u + 0.1 * ({})\nv = 0.5 * {} + 0.2 * {}\n'''\n", text,
                         change, earlier, other);
    return fmt::format("[model]\nintegrator = 'heun'\nequations = '''\n{}d/dt u = {}\nd/dt v = a - {}\n'''\n",
                       text, change, other);
  }

  /// Often near a face, or on the seam of a periodic axis.
  std::string points() {
    Names all;
    for (int count = dice_.between(1, 9); count > 0; --count) {
      Names coordinates;
      for (int axis = 0; axis < dims_; ++axis) {
        const double last = length_[axis] - 1;
        const double anywhere = 0.5 + dice_.fraction() * (last - 0.5);
        coordinates.push_back(
            fmt::format("{} = {}", axis_names[axis], dice_.pick<double>({0.5, last, anywhere, anywhere})));
      }
      all.push_back("{ " + joined(coordinates) + " }");
    }
    return "at = [" + joined(all) + "]\n";
  }

  Dice dice_;
  int dims_;
  Names fields_{"u", "v", "k"};
  std::array<bool, max_axes> periodic_{};
  std::array<int, max_axes> length_{};
  bool has_plain_ends_ = false;
  bool has_plain_edges_ = false;
  bool is_light_ = false;
};

}  // namespace

RandomScheme random_scheme(unsigned seed) { return SchemeWriter(seed).scheme(); }

}  // namespace halocline::test
