#include "core/tally.hpp"

#include <algorithm>
#include <cmath>

namespace halocline {

void Tally::add(Reduction kind, std::span<const double> terms) {
  if (kind == Reduction::Maximum) {
    auto largest = static_cast<Bits>(words_[tally::largest_word]);
    for (const double term : terms) largest = std::max(largest, tally::rank_of(term));
    words_[tally::largest_word] = static_cast<Index>(largest);
    return;
  }
  constexpr std::size_t room_for_carries = std::size_t{1} << 30U;
  while (!terms.empty()) {
    const auto batch = terms.first(std::min(terms.size(), room_for_carries));
    for (const double term : batch) {
      if (term != 0) tally::split_term(term, [this](int word, Index amount) { words_[word] += amount; });
    }
    carry();
    terms = terms.subspan(batch.size());
  }
}

void Tally::merge(const Tally& other) {
  for (int word = 0; word < tally::largest_word; ++word) words_[word] += other.words_[word];
  words_[tally::largest_word] = static_cast<Index>(std::max(
      static_cast<Bits>(words_[tally::largest_word]), static_cast<Bits>(other.words_[tally::largest_word])));
  carry();
}

/// Leaves every digit but the top one, which has the sign, in [0, 2^32).
void Tally::carry() {
  for (int word = 0; word + 1 < tally::digits; ++word) {
    words_[word + 1] += words_[word] >> 32;
    words_[word] &= static_cast<Index>(tally::digit_mask);
  }
}

double Tally::result(Reduction kind) const {
  if (kind == Reduction::Maximum) return tally::value_of_rank(static_cast<Bits>(words_[tally::largest_word]));
  const bool above = words_[tally::plus_infinity_word] > 0;
  const bool below = words_[tally::minus_infinity_word] > 0;
  if (words_[tally::nan_word] > 0 || (above && below)) return not_a_number();
  if (above || below) return above ? infinity() : -infinity();

  Tally size = *this;
  size.carry();
  if (size.words_[tally::digits - 1] >= 0) return size.rounded_sum();
  for (int word = 0; word < tally::digits; ++word) size.words_[word] = -size.words_[word];
  size.carry();
  return -size.rounded_sum();
}

/// For carried digits and a sum that is not negative.
double Tally::rounded_sum() const {
  // The top 64 bits, the last of them set if any below is: converting that rounds as the whole would.
  Bits top = 0;
  int place = 0;
  for (int bit = 32 * tally::digits - 1; bit >= 0; --bit) {
    const auto set = static_cast<Bits>(words_[bit / 32] >> (bit % 32)) & 1U;
    if ((top & tally::sign_bit) == 0) {
      top <<= 1U;
      place = bit;
    }
    top |= set;
  }
  return std::ldexp(static_cast<double>(top), place - 1074);
}

}  // namespace halocline
