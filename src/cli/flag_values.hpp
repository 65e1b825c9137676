#pragma once

#include "plot/request.hpp"
#include "support/element.hpp"
#include "support/text.hpp"

namespace halocline::cli {

// The values that flags take. Each throws `InputError`, naming `flag`.

inline constexpr int most_ranks = 1 << 20;

/// The items of a list. Spaces, and the brackets and quotes of one from Python, are dropped.
Names items_of(std::string text);

Offset parse_split(const std::string& text);
/// NaN and infinity too.
double parse_real(const std::string& flag, const std::string& text);
/// The number of "0.5um" or "2", which is finite and not negative, and whether it has a unit.
std::pair<double, bool> split_length(const std::string& flag, const std::string& text);
/// "1,2,2" or "0.5um": such lengths, as they are typed.
Names parse_lengths(const std::string& flag, const std::string& text);
/// The same, where those without a unit are whole numbers from 1.
Names parse_sizes(const std::string& flag, const std::string& text);
int parse_count(const std::string& flag, const std::string& text, int most);
std::vector<Index> parse_integers(const std::string& flag, const std::string& text, Index least);
/// A whole number from 0.
Index parse_index(const std::string& flag, const std::string& text);
/// "2G", "512MiB" or plain bytes. Every prefix counts in 1024s.
double parse_bytes(const std::string& flag, const std::string& text);
/// "1,2,4", with "1-4" for each count and "1..64" for doubling ones. They come out rising.
std::vector<int> parse_rank_counts(const std::string& flag, const std::string& text);
/// These three are more than 0.
double parse_positive(const std::string& flag, const std::string& text);
double parse_seconds(const std::string& flag, const std::string& text);
/// "25GB/s" or "200Gb/s", in bytes a second. Prefixes count in 1000s.
double parse_bandwidth(const std::string& flag, const std::string& text);
/// "z=0.5,iy=3".
std::vector<plot::Slice> parse_slices(const std::string& flag, const std::string& text);
/// "-1,1".
plot::Range parse_range(const std::string& flag, const std::string& text);
/// "1,99" or "98".
std::vector<double> parse_percentiles(const std::string& flag, const std::string& text);
ElementType parse_type(const std::string& flag, const std::string& text);

}  // namespace halocline::cli
