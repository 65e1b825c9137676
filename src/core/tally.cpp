#include "core/tally.hpp"

#include <algorithm>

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
    tally::carry(words_.data());
    terms = terms.subspan(batch.size());
  }
}

void Tally::merge(const Tally& other) {
  for (int word = 0; word < tally::largest_word; ++word) words_[word] += other.words_[word];
  words_[tally::largest_word] = static_cast<Index>(std::max(
      static_cast<Bits>(words_[tally::largest_word]), static_cast<Bits>(other.words_[tally::largest_word])));
  tally::carry(words_.data());
}

double Tally::result(Reduction kind) const {
  if (kind == Reduction::Maximum) return tally::value_of_rank(static_cast<Bits>(words_[tally::largest_word]));
  auto words = words_;
  return tally::rounded_sum(words.data());
}

}  // namespace halocline
