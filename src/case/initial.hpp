#pragma once

#include <map>

#include "case/document.hpp"
#include "lang/builder.hpp"

namespace halocline {

/// The `initial` and `previous` entries of the fields.
class InitialValues {
 public:
  /// Looks up every array that the fields name; paths are relative to `directory`.
  InitialValues(const Entry& fields, const fs::path& directory, const ShapeLookup& lookup);

  /// The shape of the first array, or nothing if there is none.
  [[nodiscard]] std::vector<Index> first_shape() const;

  /// Starts each field after those that it reads, and returns the arrays that must be loaded.
  [[nodiscard]] std::vector<InputArray> apply(ProgramBuilder& builder) const;

 private:
  struct Array {
    std::string key;
    fs::path file;
    ArrayShape found;
  };

  void start(ProgramBuilder& builder, int field, Level level, const Entry& value,
             std::vector<InputArray>& inputs) const;

  Entry fields_;
  std::vector<Array> arrays_;
};

}  // namespace halocline
