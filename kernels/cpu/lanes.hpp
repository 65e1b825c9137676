// SIMD vectors for generated CPU code. Each function gives, in every lane, the bits of its namesake in
// src/math, whose plain operators take these vectors as they are.
#ifndef HALOCLINE_KERNELS_CPU_LANES_HPP
#define HALOCLINE_KERNELS_CPU_LANES_HPP

#include "kernels/site.hpp"

// GCC's built-in functions for x86, by the size of a vector. Other compilers get loops over the lanes.
#if defined(__AVX512F__) && !defined(__clang__)
#define HC_X86(name, ...) __builtin_ia32_##name##512_mask(__VA_ARGS__, -1, 4)
#define HC_X86_SQRT(name, a) HC_X86(name, a, a)
#elif defined(__FMA__) && !defined(__clang__)
#define HC_X86(name, ...) __builtin_ia32_##name##256(__VA_ARGS__)
#define HC_X86_SQRT(name, a) HC_X86(name, a)
#endif

namespace halocline::lanes {

#ifdef __AVX512F__
constexpr int vector_bytes = 64;
#elif defined(__AVX__)
constexpr int vector_bytes = 32;
#else
constexpr int vector_bytes = 16;
#endif

using Floats [[gnu::vector_size(vector_bytes)]] = float;
using Doubles [[gnu::vector_size(vector_bytes)]] = double;
using Words [[gnu::vector_size(vector_bytes)]] = int;

template <class Cell>
constexpr int count = vector_bytes / sizeof(Cell);

HC_INLINE Floats splat(float value) { return value - Floats{}; }
HC_INLINE Doubles splat(double value) { return value - Doubles{}; }

/// `first`, `first` + 1, and so on.
template <class Vector, class Cell>
HC_INLINE Vector counting(Cell first) {
  Vector steps{};
#pragma GCC unroll 16
  for (int lane = 0; lane < count<Cell>; ++lane) steps[lane] = static_cast<Cell>(lane);
  return steps + first;
}

// Not by `memcpy`, which GCC takes for a move of integers and then passes through the stack.
using LooseFloats [[gnu::vector_size(vector_bytes), gnu::aligned(4), gnu::may_alias]] = float;
using LooseDoubles [[gnu::vector_size(vector_bytes), gnu::aligned(4), gnu::may_alias]] = double;
HC_INLINE Floats load(const float* from) { return *reinterpret_cast<const LooseFloats*>(from); }
HC_INLINE Doubles load(const double* from) { return *reinterpret_cast<const LooseDoubles*>(from); }

/// Only a store that is aligned may go `past_cache`.
template <class Vector>
HC_INLINE void store(void* to, Vector values, [[maybe_unused]] bool past_cache) {
#ifdef __AVX__
  if (past_cache) {
    asm("vmovntps %1, %0" : "=m"(*static_cast<Vector*>(to)) : "v"(values));
    return;
  }
#endif
  __builtin_memcpy(to, &values, vector_bytes);
}

/// Stores the first `bytes`, which may be none or all.
template <class Vector>
HC_INLINE void store_first(void* to, Vector values, int bytes) {
  const int words = bytes < 0 ? 0 : (bytes < vector_bytes ? bytes : vector_bytes) / 4;
#ifdef __AVX512F__
  asm volatile("vmovups %1, (%0) %{%2%}" ::"r"(to), "v"(values),
               "Yk"(static_cast<unsigned short>((1U << words) - 1))
               : "memory");
#else
  // AVX has a masked store too, but AMD's processors take dozens of cycles over it.
  int done = 0;
#pragma GCC unroll 4
  for (int piece = vector_bytes; piece >= 4; piece /= 2) {
    if ((4 * words & piece) == 0) continue;
    __builtin_memcpy(static_cast<char*>(to) + done, reinterpret_cast<const char*>(&values) + done, piece);
    done += piece;
  }
#endif
}

/// An f32 program holds each vector of f64 values as two halves.
using HalfOfFloats [[gnu::vector_size(vector_bytes / 2)]] = float;

template <int Half>
HC_INLINE Doubles widen(Floats values) {
  HalfOfFloats halves[2];
  __builtin_memcpy(halves, &values, vector_bytes);
  return __builtin_convertvector(halves[Half], Doubles);
}

HC_INLINE Floats narrow(Doubles low, Doubles high) {
  const HalfOfFloats halves[2]{__builtin_convertvector(low, HalfOfFloats),
                               __builtin_convertvector(high, HalfOfFloats)};
  return load(reinterpret_cast<const float*>(halves));
}

/// The compiler vectorises this loop, which is quick while loops are few.
template <class Function, class Vector, class... Others>
HC_INLINE Vector each(const Function& function, Vector first, Others... others) {
  constexpr int all = vector_bytes / sizeof(first[0]);
  Vector results;
#pragma GCC unroll 1
  for (int lane = 0; lane < all; ++lane) results[lane] = function(first[lane], others[lane]...);
  return results;
}

// A long function is compiled once for a file, however often it is called. `once` is for scalars, and
// `inlined` is compiled at each call.
#define HC_BY_LANE(name)                                                                               \
  namespace inlined {                                                                                  \
  template <class... Vectors>                                                                          \
  HC_INLINE auto name(Vectors... values) {                                                             \
    return each([](auto... x) __attribute__((always_inline)) { return math::name(x...); }, values...); \
  }                                                                                                    \
  }                                                                                                    \
  template <class... Vectors>                                                                          \
  HC_OUTLINE auto name(Vectors... values) {                                                            \
    return inlined::name(values...);                                                                   \
  }                                                                                                    \
  namespace once {                                                                                     \
  template <class... Cells>                                                                            \
  HC_OUTLINE auto name(Cells... values) {                                                              \
    return math::name(values...);                                                                      \
  }                                                                                                    \
  }
HC_BY_LANE(exp)
HC_BY_LANE(log)
HC_BY_LANE(sin)
HC_BY_LANE(cos)
HC_BY_LANE(tan)
HC_BY_LANE(tanh)
HC_BY_LANE(erf)
HC_BY_LANE(mod)
HC_BY_LANE(pow)
HC_BY_LANE(atan2)
#undef HC_BY_LANE

template <class Vector>
HC_INLINE Vector floor(Vector values) {
  return each([](auto x) __attribute__((always_inline)) { return math::floor(x); }, values);
}

/// In f64 whatever `Real` is, since the indices are.
template <class Real>
HC_OUTLINE Doubles random(Bits key, Doubles x, Doubles y, Doubles z, double step) {
  const auto draw = [&](double i, double j, double k)
                        __attribute__((always_inline)) { return math::random<Real>(key, i, j, k, step); };
  return each(draw, x, y, z);
}

HC_INLINE Doubles entry(const double* table, Doubles index) {
  return each([table](double at) { return math::entry(table, at); }, index);
}

template <class Vector>
HC_INLINE Vector abs(Vector values) {
  return __builtin_bit_cast(Vector,
                            __builtin_bit_cast(Words, values) & ~__builtin_bit_cast(Words, -Vector{}));
}

#ifdef HC_X86
HC_INLINE Floats fma(Floats a, Floats b, Floats c) { return HC_X86(vfmaddps, a, b, c); }
HC_INLINE Doubles fma(Doubles a, Doubles b, Doubles c) { return HC_X86(vfmaddpd, a, b, c); }
HC_INLINE Floats sqrt(Floats a) { return HC_X86_SQRT(sqrtps, a); }
HC_INLINE Doubles sqrt(Doubles a) { return HC_X86_SQRT(sqrtpd, a); }
#else
template <class Vector>
HC_INLINE Vector fma(Vector a, Vector b, Vector c) {
#pragma GCC unroll 16
  for (unsigned lane = 0; lane < vector_bytes / sizeof(a[0]); ++lane)
    c[lane] = math::fma(a[lane], b[lane], c[lane]);
  return c;
}
template <class Vector>
HC_INLINE Vector sqrt(Vector a) {
#pragma GCC unroll 16
  for (unsigned lane = 0; lane < vector_bytes / sizeof(a[0]); ++lane) a[lane] = math::sqrt(a[lane]);
  return a;
}
#endif

}  // namespace halocline::lanes

#endif
