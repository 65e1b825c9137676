#include <fmt/format.h>

#include <cmath>

#include "cli/commands.hpp"
#include "io/array_file.hpp"
#include "io/snapshot.hpp"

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
  if (fs::is_directory(name.file)) located.file /= "final.h5";
  Operand operand{name.file.string(), open_array_file(located)};
  for (const ArrayInfo& array :
       name.dataset.empty() ? operand.file->arrays() : std::vector{operand.file->find(name.dataset)}) {
    if (!array.element) continue;
    if (array.shape.size() > max_axes) {
      throw InputError(fmt::format("{} in {} has shape {}, and at most 3 axes can be compared", array.name,
                                   operand.path, format_shape(array.shape)));
    }
    operand.arrays[array.name] = array;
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
  /// The pair that is furthest apart, and its place in C order.
  double gap = -1;
  double first = 0;
  double second = 0;
  Index position = 0;

  void add(double a, double b, Index at, double tolerance) {
    if (to_bits(a) == to_bits(b) || (std::isnan(a) && std::isnan(b))) return;
    const double apart = std::isnan(a - b) ? infinity() : std::abs(a - b);
    if (apart <= tolerance) return;
    ++count;
    if (apart > gap) *this = {count, apart, a, b, at};
  }
};

Differences compare_values(const Operand& a, const Operand& b, const std::string& name, double tolerance) {
  Differences found;
  Index done = 0;
  for (const Box& piece : io_pieces(a.arrays.at(name).box(), Precision::F64)) {
    std::vector<double> left(piece.cells());
    std::vector<double> right(piece.cells());
    a.file->read(a.arrays.at(name).name, piece, {reinterpret_cast<std::byte*>(left.data()), {piece}});
    b.file->read(b.arrays.at(name).name, piece, {reinterpret_cast<std::byte*>(right.data()), {piece}});
    for (std::size_t k = 0; k < left.size(); ++k) found.add(left[k], right[k], done++, tolerance);
  }
  return found;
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
    const Offset size = left.box().size();
    const Offset cell{found.position % size[0], found.position / size[0] % size[1],
                      found.position / size[0] / size[1]};
    ways.push_back(fmt::format("{} of {} values differ, by up to {:.3g} at {} ({} against {})", found.count,
                               left.box().cells(), found.gap,
                               format_axes(cell, std::max(1, static_cast<int>(left.shape.size()))),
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
