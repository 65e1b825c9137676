#include "plot/percentile.hpp"

#include <bit>
#include <cmath>
#include <utility>

namespace halocline::plot {
namespace {

constexpr std::uint64_t sign_bit = std::uint64_t{1} << 63U;

/// Keys are in the order of their values. The key 0 is a NaN's.
std::uint64_t key_of(double value) {
  const auto bits = std::bit_cast<std::uint64_t>(value);
  return (bits & sign_bit) != 0 ? ~bits : bits | sign_bit;
}

double value_of(std::uint64_t key) {
  return std::bit_cast<double>((key & sign_bit) != 0 ? key ^ sign_bit : ~key);
}

}  // namespace

PercentileSearch::Window::Window() { open(0, std::numeric_limits<std::uint64_t>::max()); }

void PercentileSearch::Window::open(std::uint64_t least, std::uint64_t most) {
  constexpr unsigned bucket_bits = 14;
  least_ = least;
  most_ = most;
  shift_ = std::bit_width((most - least) >> bucket_bits);
  buckets_.assign(((most - least) >> shift_) + 1, {});
}

void PercentileSearch::Window::add(std::uint64_t key) {
  if (key < least_ || key > most_) return;
  Bucket& bucket = buckets_[(key - least_) >> shift_];
  bucket = {bucket.count + 1, std::min(bucket.least, key), std::max(bucket.most, key)};
}

void PercentileSearch::Window::narrow(Index rank) {
  if (is_known()) return;
  for (const Bucket bucket : buckets_) {
    if (rank < passed_ + bucket.count) {
      const bool is_first = rank == passed_;
      const bool is_last = rank == passed_ + bucket.count - 1;
      open(is_last ? bucket.most : bucket.least, is_first ? bucket.least : bucket.most);
      return;
    }
    passed_ += bucket.count;
  }
  open(0, 0);
}

void PercentileSearch::add(double value) {
  ++count_;
  below_.add(key_of(value));
  above_.add(key_of(value));
}

void PercentileSearch::end_reading() {
  rank_ = share_ * static_cast<double>(std::max<Index>(std::exchange(count_, 0) - 1, 0));
  below_.narrow(static_cast<Index>(std::floor(rank_)));
  above_.narrow(static_cast<Index>(std::ceil(rank_)));
}

double PercentileSearch::value() const {
  return std::lerp(value_of(below_.key()), value_of(above_.key()), rank_ - std::floor(rank_));
}

}  // namespace halocline::plot
