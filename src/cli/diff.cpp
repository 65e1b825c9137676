#include <endian.h>
#include <fmt/format.h>

#include <cmath>
#include <map>

#include "cli/commands.hpp"
#include "io/formats/array_file.hpp"
#include "io/results/result_directory.hpp"

namespace halocline::cli {
namespace {

struct Operand {
  std::string path;
  std::unique_ptr<ArrayFile> file;
  /// By the name under which they are compared.
  std::map<std::string, ArrayInfo> arrays;

  void keep_only(ArrayInfo array, const std::string& label) { arrays = {{label, std::move(array)}}; }
};

/// A run's directory stands for its last snapshot.
Operand open_operand(const ArrayName& name) {
  ArrayName located = name;
  if (fs::is_directory(name.file) && (fs::exists(name.file / final_name) || !holds_slices(name)))
    located.file /= final_name;
  Operand operand{name.file.string(), open_array_file(located)};
  for (const ArrayInfo& array :
       name.dataset.empty() ? operand.file->arrays() : std::vector{operand.file->find(name.dataset)}) {
    if (!array.fault.empty()) std::ignore = operand.file->find(array.name);  // which says why
    if (array.element) operand.arrays[array.name] = array;
  }
  if (operand.arrays.empty()) throw InputError(operand.path + " has no numeric array");
  return operand;
}

/// A dataset that is named, or the one array of a format without names, is compared with the other side's
/// counterpart whatever that is called.
void pair_up(const Operand& one, Operand& other) {
  const std::string& label = one.arrays.begin()->first;
  if (other.arrays.contains(label)) {
    other.keep_only(other.arrays.at(label), label);
  } else {
    other.keep_only(other.arrays.size() == 1 ? other.arrays.begin()->second : other.file->find(""), label);
  }
}

struct Differences {
  Index count = 0;
  /// The pair that is furthest apart, and its index.
  double gap = -1;
  double first = 0;
  double second = 0;
  Shape index;
};

/// Of an array of 64-bit integers, which an f64 may not tell apart.
std::vector<Bits> integers_in(const ArrayFile& file, const ArrayInfo& array, Slab piece) {
  const Shape count = piece.count;
  if (array.is_reversed) piece = {{piece.first.rbegin(), piece.first.rend()}, {count.rbegin(), count.rend()}};
  std::vector<Bits> stored(cells_in(count));
  file.read_stored(array, piece, reinterpret_cast<std::byte*>(stored.data()));
  Shape pitches = pitches_of(piece.count);
  if (array.is_reversed) std::ranges::reverse(pitches);
  std::vector<Bits> ordered;
  for_each_index(Slab::whole(count), [&](const Shape& at) {
    const Bits word = stored[dot(at, pitches)];
    ordered.push_back(array.element.value_or(ElementType{}).big_endian ? be64toh(word) : word);
  });
  return ordered;
}

/// Between two 64-bit integers, without the rounding that an f64 would give each.
double distance_between(Bits a, Bits b, bool are_signed) {
  const bool rises = are_signed ? static_cast<Index>(a) < static_cast<Index>(b) : a < b;
  return static_cast<double>(rises ? b - a : a - b);
}

Differences compare_values(const Operand& a, const Operand& b, const std::string& name, double tolerance) {
  constexpr Index piece_cells = Index{1} << 22U;
  const ArrayInfo& one = a.arrays.at(name);
  const ArrayInfo& other = b.arrays.at(name);
  const bool are_long = one.type == other.type && contains({"i64", "u64"}, one.type) &&
                        !one.packing.precision && !other.packing.precision;
  const bool are_signed = one.type == "i64";
  Differences found;
  for_each_piece(Slab::whole(one.shape), one.packed, piece_cells, [&](const Slab& piece) {
    const std::vector<double> left = a.file->read_values(one, piece);
    const std::vector<double> right = b.file->read_values(other, piece);
    const std::vector<Bits> exact = are_long ? integers_in(*a.file, one, piece) : std::vector<Bits>{};
    const std::vector<Bits> other_exact = are_long ? integers_in(*b.file, other, piece) : std::vector<Bits>{};
    for (Index k = 0; k < std::ssize(left); ++k) {
      if (std::isnan(left[k]) && std::isnan(right[k])) continue;
      const bool has_same_bits = to_bits(left[k]) == to_bits(right[k]);
      if (has_same_bits && (!are_long || exact[k] == other_exact[k])) continue;
      double apart = std::abs(left[k] - right[k]);
      if (std::isnan(apart)) {
        apart = infinity();
      } else if (are_long) {
        apart = distance_between(exact[k], other_exact[k], are_signed);
      }
      if (apart <= tolerance) continue;
      ++found.count;
      if (apart <= found.gap) continue;
      found = {found.count, apart, left[k], right[k], index_at(k, piece.count)};
      std::ranges::transform(found.index, piece.first, found.index.begin(), std::plus{});
    }
  });
  return found;
}

/// "x=4, y=0".
std::string describe_index(const ArrayInfo& array, const Shape& index) {
  if (index.size() <= max_axes) {
    Offset cell;
    std::ranges::reverse_copy(index, cell.begin());
    return format_axes(cell, std::max(1, static_cast<int>(index.size())));
  }
  return fmt::format("{} of {}", format_shape(index), array.shape_and_axes());
}

/// How the array of this name differs; empty if it does not.
std::string compare(const Operand& a, const Operand& b, const std::string& name, double tolerance) {
  if (!a.arrays.contains(name) || !b.arrays.contains(name)) {
    return "only in " + (a.arrays.contains(name) ? a.path : b.path);
  }
  const ArrayInfo& left = a.arrays.at(name);
  const ArrayInfo& right = b.arrays.at(name);
  if (left.shape != right.shape) {
    return fmt::format("shape {} against {}", format_shape(left.shape), format_shape(right.shape));
  }
  const Differences found = compare_values(a, b, name, tolerance);
  Names ways;
  if (left.type != right.type && tolerance < 0) {
    ways.push_back(fmt::format("{} against {}", left.type, right.type));
  }
  if (found.count > 0) {
    ways.push_back(fmt::format("{} of {} values differ, by up to {:.3g} at {} ({} against {})", found.count,
                               cells_in(left.shape), found.gap, describe_index(left, found.index),
                               found.first, found.second));
  }
  return joined(ways, "; ");
}

}  // namespace

ExitStatus execute(const DiffCommand& command, const Console& console) {
  bool differ = false;
  console.communicator.on_root([&] {
    const ArrayName first = command.raw.array(command.first);
    const ArrayName second = command.raw.array(command.second);
    Operand a = open_operand(first);
    Operand b = open_operand(second);
    if (!first.dataset.empty() || !a.file->has_names()) {
      pair_up(a, b);
    } else if (!second.dataset.empty() || !b.file->has_names()) {
      pair_up(b, a);
    }
    std::map<std::string, ArrayInfo> all = a.arrays;
    all.insert(b.arrays.begin(), b.arrays.end());
    for (const auto& [name, array] : all) {
      const std::string how = compare(a, b, name, command.tolerance);
      if (!how.empty()) console.item(name, how);
      differ = differ || !how.empty();
    }
    if (differ) return;
    console.line(fmt::format(
        "{} in {}", command.tolerance < 0 ? "identical" : fmt::format("within {}", command.tolerance),
        counted(std::ssize(all), "array")));
  });
  return console.communicator.any(differ) ? ExitStatus::Failed : ExitStatus::Done;
}

}  // namespace halocline::cli
