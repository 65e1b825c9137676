#include "core/accumulator.hpp"

#include <algorithm>
#include <cmath>

namespace halocline {
namespace {

using Pair [[gnu::vector_size(2 * sizeof(double))]] = double;
constexpr std::size_t most_sliced = 512;

void add_term(double term, Index* words) {
  if (term != 0) accumulator::split_term(term, [words](int word, Index amount) { words[word] += amount; });
}

/// Adds all but the last of an odd number of terms, and returns how many that is. Each term is cut into
/// slices at fixed places below the largest. With at most `most_sliced` terms, the slices of one place add up
/// without rounding: the extraction of Rump, Ogita and Oishi (2008).
std::size_t add_in_slices(std::span<const double> terms, Index* words) {
  const std::size_t count = terms.size() / 2 * 2;
  const auto pair_at = [&](std::size_t k) { return Pair{terms[k], terms[k + 1]}; };
  // The sum of the magnitudes bounds every partial sum, and is not finite if a term is not.
  Pair sizes{};
  for (std::size_t k = 0; k < count; k += 2) sizes += Pair{std::abs(terms[k]), std::abs(terms[k + 1])};
  const double size = sizes[0] + sizes[1];
  const bool is_moderate = size > 0x1p-800 && size < 0x1p900;
  if (!is_moderate) {
    for (const double term : terms.first(count)) add_term(term, words);
    return count;
  }
  const double top = std::ldexp(8.0, std::ilogb(size));
  const std::array<double, 3> places{top, top * 0x1p-42, top * 0x1p-84};
  std::array<Pair, 3> sums{};
  for (std::size_t k = 0; k < count; k += 2) {
    Pair rest = pair_at(k);
#pragma GCC unroll 3
    for (std::size_t slice = 0; slice < places.size(); ++slice) {
      const Pair part = (places[slice] + rest) - places[slice];
      sums[slice] += part;
      rest -= part;
    }
    add_term(rest[0], words);
    add_term(rest[1], words);
  }
  for (const Pair sum : sums) {
    add_term(sum[0], words);
    add_term(sum[1], words);
  }
  return count;
}

}  // namespace

void Accumulator::add(Reduction kind, std::span<const double> terms) {
  if (kind == Reduction::Maximum) {
    auto largest = static_cast<Bits>(words_[accumulator::largest_word]);
    for (const double term : terms) largest = std::max(largest, accumulator::rank_of(term));
    words_[accumulator::largest_word] = static_cast<Index>(largest);
    return;
  }
  constexpr std::size_t room_for_carries = std::size_t{1} << 30U;
  while (!terms.empty()) {
    const auto batch = terms.first(std::min(terms.size(), room_for_carries));
    for (std::span rest = batch; !rest.empty();) {
      const std::size_t taken = add_in_slices(rest.first(std::min(rest.size(), most_sliced)), words_.data());
      if (taken == 0) add_term(rest[0], words_.data());
      rest = rest.subspan(std::max<std::size_t>(taken, 1));
    }
    accumulator::carry(words_.data());
    terms = terms.subspan(batch.size());
  }
}

void Accumulator::merge(const Accumulator& other) {
  for (int word = 0; word < accumulator::largest_word; ++word) words_[word] += other.words_[word];
  words_[accumulator::largest_word] =
      static_cast<Index>(std::max(static_cast<Bits>(words_[accumulator::largest_word]),
                                  static_cast<Bits>(other.words_[accumulator::largest_word])));
  accumulator::carry(words_.data());
}

double Accumulator::result(Reduction kind) const {
  if (kind == Reduction::Maximum)
    return accumulator::value_of_rank(static_cast<Bits>(words_[accumulator::largest_word]));
  auto words = words_;
  return accumulator::rounded_sum(words.data());
}

}  // namespace halocline
