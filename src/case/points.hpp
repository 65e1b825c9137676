#pragma once

#include "case/case_files.hpp"
#include "case/constants.hpp"
#include "frontend/builder.hpp"

namespace halocline {

/// `[[sources]]` and `[probes]`.
class PointEntries {
 public:
  PointEntries(Constants& constants, CaseFiles& files) : constants_(constants), files_(files) {}

  /// Before the builder has any field, so that these tables lie apart from the scalars that the host fetches.
  /// `declared` has the fields.
  void add_traces(const Entry& sources, const Program& declared, ProgramBuilder& builder);
  /// Returns warnings.
  Names add_sources(const Entry& sources, ProgramBuilder& builder);
  void add_probes(const Entry& probes, ProgramBuilder& builder);

 private:
  const std::vector<Position>& source_positions(const Entry& source, const Grid& grid);
  /// `owner` is for messages: "the probe 'line'".
  std::vector<Position> positions(const Entry& at, const Grid& grid, const std::string& owner);
  std::vector<Position> lattice(const Entry& at, int dims);
  std::vector<Position> from_file(const Entry& at, int dims);
  std::vector<double> coordinates(const Entry& along);
  void count(const Entry& at, double points);

  Constants& constants_;
  CaseFiles& files_;
  double counted_ = 0;
  /// By the sources' paths.
  std::map<std::string, std::vector<Position>> source_positions_;
};

}  // namespace halocline
