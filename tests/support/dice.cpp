#include "tests/support/dice.hpp"

#include <numeric>

#include "support/files.hpp"
#include "support/text.hpp"

namespace halocline::test {

bool is_full_run() { return environment("HALOCLINE_TEST_FULL").has_value(); }

std::vector<unsigned> seeds(unsigned quick, unsigned full) {
  const Names chosen = split(environment("HALOCLINE_TEST_SEEDS").value_or(""), ',');
  std::vector<unsigned> all(parse_integer(chosen.back()).value_or(is_full_run() ? full : quick));
  std::iota(all.begin(), all.end(), parse_integer(chosen.front()).value_or(1));
  return all;
}

}  // namespace halocline::test
