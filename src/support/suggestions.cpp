// Finds the name that a mistyped one was meant to be.
#include <fmt/format.h>
#include <cctype>
#include <limits>
#include "support/text.hpp"

namespace halocline {
namespace {

/// Insertions, deletions, replacements and swaps cost 2; a change of case costs 1.
std::size_t edit_distance(std::string_view a, std::string_view b) {
  constexpr std::size_t longest = 64;  // keeps the search quick on absurd names
  a = a.substr(0, longest);
  b = b.substr(0, longest);
  std::vector cost(a.size() + 1, std::vector<std::size_t>(b.size() + 1));
  const auto lower = [](char c) { return std::tolower(static_cast<unsigned char>(c)); };
  for (std::size_t i = 0; i <= a.size(); ++i) {
    for (std::size_t j = 0; j <= b.size(); ++j) {
      if (i == 0 || j == 0) {
        cost[i][j] = 2 * (i + j);
        continue;
      }
      const std::size_t change =
          (a[i - 1] != b[j - 1] ? 1 : 0) + (lower(a[i - 1]) != lower(b[j - 1]) ? 1 : 0);
      cost[i][j] = std::min({cost[i - 1][j] + 2, cost[i][j - 1] + 2, cost[i - 1][j - 1] + change});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        cost[i][j] = std::min(cost[i][j], cost[i - 2][j - 2] + 2);
      }
    }
  }
  return cost[a.size()][b.size()];
}

/// One edit makes another word of a short name, as of `sin` from `sign`. There only the case, the order and
/// the doubling of letters may differ.
std::size_t allowed_distance(std::string_view a, std::string_view b) {
  const auto without_doubles = [](std::string_view name) {
    std::string plain = lower_case(std::string(name));
    plain.erase(std::ranges::unique(plain).begin(), plain.end());
    return plain;
  };
  const std::size_t shorter = std::min(a.size(), b.size());
  if (without_doubles(a) == without_doubles(b)) return shorter + 2;
  if (shorter < 4) return shorter == 3 && std::ranges::is_permutation(a, b) ? 2 : 0;
  // A longer form of a word, such as `laplacian`, counts too.
  const auto shared = static_cast<std::size_t>(std::ranges::mismatch(a, b).in1 - a.begin());
  if (shared >= 6) return 7;
  return shorter < 6 ? 3 : 5;
}

}  // namespace

std::optional<std::string> nearest_name(std::string_view name, const Names& candidates) {
  std::optional<std::string> best;
  std::size_t least = std::numeric_limits<std::size_t>::max();
  for (const std::string& candidate : candidates) {
    const std::size_t distance = edit_distance(name, candidate);
    if (distance < least && distance <= allowed_distance(name, candidate)) {
      least = distance;
      best = candidate;
    }
  }
  return best;
}

std::string suggestion(std::string_view name, const Names& candidates) {
  const auto nearest = nearest_name(name, candidates);
  if (nearest) return fmt::format("; did you mean '{}'?", *nearest);
  constexpr std::size_t most_listed = 40;
  Names listed;
  for (const std::string& candidate : candidates) {
    if (!contains(listed, candidate) && listed.size() <= most_listed)
      listed.push_back(candidate.substr(0, 100));
  }
  if (listed.size() > most_listed) listed.back() = "...";
  return listed.empty() ? "" : "; the choices are " + joined(listed);
}

std::string near_miss(std::string_view name, const Names& candidates) {
  return nearest_name(name, candidates) ? suggestion(name, candidates) : "";
}

}  // namespace halocline
