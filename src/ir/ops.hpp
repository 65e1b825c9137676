#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>

#include "core/precision.hpp"

namespace halocline {

enum class Op : std::uint8_t {
  // Leaves. The comments give the meaning of a Node's `id`, `offset` and `value`.
  Constant,   // value
  Parameter,  // number `id` of those that kernels are given when they are loaded; value
  Load,       // version `id`, `offset` from the cell
  Position,   // the cell's global index on axis `id`, plus `offset`
  Step,       // the step number plus `value`
  Scalar,     // scalar `id`: a reduction's result, the clock, or a number that a loop carries
  Near,       // whether the index on axis `id` is from offset[0] to offset[1], layers that end at a face
  Image,      // in a boundary rule: the value of the mirrored cell
  Distance,   // in a boundary rule: how many cells away that is
  Given,      // in a kernel: a number that has been worked out once for several cells
  Centre,     // where in its cell a value sits on axis `id`; `placed` replaces it before a stage is made
  // Operations that need more than their operands' values.
  Random,   // key `id`, at the step plus `value`; the operands are the cell's indices
  Entry,    // scalar `id` plus the operand, which is a whole number in its table or a NaN
  Profile,  // scalar `id` plus the operand, which is a `Position`; the table covers offset[0] to offset[1]
  Convert,  // to the node's type
  // Functions of math/arithmetic.hpp and math/elementary.hpp.
  Neg,
  Abs,
  Sqrt,
  Floor,
  Exp,
  Log,
  Sin,
  Cos,
  Tan,
  Tanh,
  Erf,
  Add,
  Sub,
  Mul,
  Div,
  Mod,
  Pow,
  Atan2,
  Min,
  Max,
  Less,
  AtMost,
  Equal,
  Unequal,
  Both,
  Either,
  Fma,
  Where,
};

/// Its value is known on the host, and is the same for every cell and step.
constexpr bool is_number(Op op) { return op == Op::Constant || op == Op::Parameter; }
constexpr bool is_leaf(Op op) { return op < Op::Random; }
constexpr bool is_function(Op op) { return op >= Op::Neg; }

/// One row of values for each operand, f32 values among them held as doubles.
using OperandRows = std::array<const double*, 3>;
using RowFunction = void (*)(Precision, OperandRows, std::span<double> result);

struct Function {
  Op op;
  /// Its name in `halocline::math`.
  std::string_view name;
  /// Roughly the instructions it takes, for the cost models.
  int cost;
  RowFunction evaluate;
};

const Function& function_of(Op op);

}  // namespace halocline
