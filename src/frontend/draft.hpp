#pragma once

#include <set>

#include "frontend/lower.hpp"
#include "frontend/placement.hpp"

namespace halocline {

/// What holds for the whole of a program.
struct Setting {
  Precision precision = Precision::F64;
  Grid grid;
  /// The parameters, `dt`, and the grid's sizes and spacings.
  std::map<std::string, double> constants;
  /// Those among them that kernels get as arguments.
  std::set<std::string> parametric;
  /// Where the step adapts: the parameters that depend on `dt`, as the case defines them.
  std::optional<std::map<std::string, Expr>> following_dt;
  /// The step from which a fixed `dt` counts, and its time, if they need not be 0.
  std::optional<std::array<double, 2>> clock_origin;
  int order = 2;
  Bits seed = 0;
};

/// What the copies of a `solve` share, as in the stages of an integrator. With the same scalars, they also
/// share their kernels.
struct SolveRecord {
  /// Where the statements begin in the model's text.
  std::set<std::size_t> statements;
  /// The coefficients of each copy that differs.
  std::vector<std::vector<NodeId>> operators;
  std::map<std::string, ScalarId> scalars;
};

/// A rule that frontend/walls.hpp writes into the stages, and the face that it would make.
struct Wall {
  Rule rule;
  Face face;
};

/// A program that is being put together, and the names that its expressions may use.
struct Draft {
  Setting setting;
  Program program;
  std::map<std::string, Table> tables;
  std::map<std::string, KernelArray> kernels;
  std::map<std::string, Expr> derived;
  /// By the field, the axis, and whether the face is the high one.
  std::map<std::tuple<FieldId, int, bool>, Rule> rules;
  std::map<std::tuple<FieldId, int, bool>, Wall> walls;
  /// The name and the argument of each table that a boundary value reads.
  std::set<std::pair<std::string, NodeId>> boundary_tables;
  IdVector<SolveId, SolveRecord> solves;
  /// For each field that is solved for, the internal one with the same rules but no values on the faces.
  std::map<FieldId, FieldId> corrections;
  /// The version of the unknown field in the equation that was lowered last.
  VersionId unknown = no_version;
  /// By the versions that stand for their results, until frontend/separable.hpp writes their passes.
  std::map<VersionId, SeparableSum> deferred_sums;
  /// Those of `Setting::following_dt` that have been lowered.
  std::map<std::string, NodeId> followers;
  /// Of likely mistakes in what has been read since `ProgramBuilder::take_warnings`.
  Names warnings;
  PlacementCheck placement{program, warnings};

  VersionId new_version(FieldId field, double time);
  /// One of the setting's constants.
  NodeId number(const std::string& name);
  /// The two of `Setting::clock_origin`, which are parameters.
  std::array<NodeId, 2> clock_origin();
  NodeId load(VersionId version);

  /// `value` in the program's precision, with the field's pins and region. `kept` is what a fixed layer
  /// holds.
  NodeId pinned(FieldId field, NodeId value, NodeId kept, double time);

  NodeId in_region(FieldId field, NodeId value, double outside);
  /// The same values, in a form that reads no array with a region where it is far from the faces.
  NodeId with_regions_tested(NodeId root);

  /// Warns if a field in it has values beyond a face that were meant for another.
  void check_conductivity(NodeId conductivity);

  /// Constants, tables and time. `what` is for messages.
  Scope constant_scope(const std::string& what);
};

}  // namespace halocline
