#pragma once

#include <map>

#include "case/case.hpp"
#include "case/entry.hpp"

namespace halocline {

/// The files that entries such as `{ file = "in.h5", dataset = "/v" }` name. Each is read once, and a failure
/// is placed at the entry.
class CaseFiles {
 public:
  CaseFiles(fs::path directory, GivenArrays given, FileReaders readers)
      : directory_(std::move(directory)), given_(std::move(given)), readers_(std::move(readers)) {}

  /// Refuses keys that neither name an array nor are among `others`.
  static void allow_keys(const Entry& entry, Names others);

  /// The name of a caller's array stays as it is.
  [[nodiscard]] fs::path path(const Entry& entry) const {
    const std::string& name = entry["file"].string();
    return given_.contains(name) ? fs::path(name) : directory_ / name;
  }
  [[nodiscard]] ArrayName name(const Entry& entry) const;
  const ArrayShape& shape(const Entry& entry);
  /// All its values are finite.
  const NumberTable& table(const Entry& entry);

  [[nodiscard]] const std::vector<fs::path>& used() const { return used_; }
  [[nodiscard]] const Names& warnings() const { return warnings_; }
  [[nodiscard]] std::map<std::string, Bits> table_checksums() const;

 private:
  template <class Value, class Read>
  const Value& remembered(std::map<std::string, Value>& known, const Entry& entry, const Read& read);

  fs::path directory_;
  GivenArrays given_;
  FileReaders readers_;
  std::map<std::string, ArrayShape> shapes_;
  std::map<std::string, NumberTable> tables_;
  std::vector<fs::path> used_;
  Names warnings_;
};

}  // namespace halocline
