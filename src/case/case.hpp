#pragma once

#include <functional>

#include "core/files.hpp"
#include "core/text.hpp"
#include "lang/program.hpp"

namespace halocline {

struct CaseSource {
  /// Names the case in messages, and anchors its input paths.
  fs::path path;
  std::string text;
  /// Each is `dotted.key=VALUE`.
  Names overrides;
};

/// A dataset that fills a version before the program's setup runs.
struct InputArray {
  VersionId version = no_version;
  fs::path file;
  std::string dataset;
};

struct OutputOptions {
  fs::path directory;
  std::vector<int> fields;
  /// 0: the last step only.
  Index snapshot_every = 0;
  Index diagnostics_every = 100;
};

/// A case that has passed every check that does not depend on the machine.
struct Case {
  std::string name;
  /// As run: overrides are applied.
  std::string text;
  Program program;
  std::vector<InputArray> inputs;
  double dt = 1;
  Index steps = 0;
  OutputOptions output;
  Names warnings;

  [[nodiscard]] double time(Index step) const { return static_cast<double>(step) * dt; }
};

struct ArrayShape {
  std::string dataset;
  std::vector<Index> shape;
};

/// Finds a dataset, or a file's only one if the name is empty. Throws `InputError`.
using ShapeLookup = std::function<ArrayShape(const fs::path& file, const std::string& dataset)>;

/// The file's text. Throws `InputError`.
std::string read_case_file(const fs::path& path);

/// Throws `InputError`, with the file, the line and a caret.
Case load_case(const CaseSource& source, const ShapeLookup& lookup);

}  // namespace halocline
