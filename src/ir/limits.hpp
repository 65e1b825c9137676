#pragma once

#include <cstddef>

#include "math/portable.hpp"

/// What a case may not exceed. docs/case-format.md lists the same figures.
namespace halocline::limits {

inline constexpr std::size_t case_bytes = std::size_t{1} << 20U;
inline constexpr int nesting = 100;
/// Parameters or fields that are defined through each other in a row.
inline constexpr int definition_chain = 500;
inline constexpr Index reach = 1024;
inline constexpr std::size_t fields = 400;
inline constexpr std::size_t statements = 1000;
inline constexpr std::size_t diagnostics = 1000;
inline constexpr std::size_t reductions = 5000;
/// Of each: sources, probes, tables, kernels, functions and derived values.
inline constexpr std::size_t entries = 1000;
/// Of all sources and probes together.
inline constexpr Index points = 2'000'000;
inline constexpr Index table_values = Index{1} << 24U;
/// Of a kernel that is summed directly, and not by FFT.
inline constexpr Index taps = 150'000;
inline constexpr std::size_t operations_per_statement = 20'000;
inline constexpr std::size_t operations_per_case = 500'000;
/// Operations visited while locals and derivatives are written out.
inline constexpr std::size_t expansion_work = 5'000'000;
/// Values made while functions, loops and arrays are written out.
inline constexpr std::size_t written_out_values = 1'000'000;
inline constexpr int written_out_nesting = 1000;
inline constexpr int nested_calls = 20;
inline constexpr int nested_arrays = 8;
inline constexpr std::size_t includes = 100;
/// Each keeps files open.
inline constexpr std::size_t views = 100;
inline constexpr Index axis_length = Index{1} << 40U;
inline constexpr Index solved_axis_length = Index{1} << 30U;
inline constexpr double cells = 0x1p60;
inline constexpr Index steps = Index{1} << 50U;
inline constexpr int order = 16;
inline constexpr int wall_order = 8;
inline constexpr int depth = 64;

}  // namespace halocline::limits
