#pragma once

#include <map>
#include <string>

#include "ir/program.hpp"
#include "kernels/site.hpp"
#include "support/text.hpp"

namespace halocline {

// The part of a kernel that is the same in C++ and in CUDA: what happens at one cell. Only numbers and
// fixed names go into generated code, never text from a case.

/// One read of a stage, on the kernel's axes.
struct Tap {
  int input = 0;
  Offset offset;

  friend auto operator<=>(const Tap&, const Tap&) = default;
};

/// In the order of the cell function's parameters.
std::vector<Tap> taps_of(const Stage& stage, int dims);

/// The reads of one form of `stage`, with inputs numbered as in `stage`.
std::vector<Tap> taps_of_form(const Stage& stage, const Stage& form, int dims);

/// The array `parameters` that some generated code reads, filled as that code is written.
class ParameterTable {
 public:
  /// An expression for a node that is a number: a literal with exactly its bits, or a read of the array.
  std::string expression(const Graph& graph, NodeId number);
  /// Returns the place of the first.
  std::size_t add(const std::vector<double>& values, Precision type);

  [[nodiscard]] const std::vector<Parameter>& values() const { return values_; }

 private:
  std::map<NodeId, std::size_t> places_;
  std::vector<Parameter> values_;
};

std::string_view type_name(Precision precision);

/// For a node that is no number and no load, where `site` is its cell.
std::string node_expression(const Node& node, const Names& operands, int dims);

/// `void name(site, each tap..., each result&...)`, with any `Op::Given` after the taps.
std::string cell_function(const Graph& graph, const Stage& stage, int dims, const std::string& name,
                          ParameterTable& parameters, std::string_view linkage = "HC_INLINE");

/// `Real name(site, distance, image)`
std::string ghost_function(const Program& program, const Face& face, int dims, const std::string& name,
                           ParameterTable& parameters);

}  // namespace halocline
