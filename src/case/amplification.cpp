#include "case/amplification.hpp"

#include <Eigen/Eigenvalues>
#include <numbers>
#include <utility>

namespace halocline {
namespace {

/// Osborne's scaling, which keeps the eigenvalues. In SI units a stress may be 10^7 times a velocity, and
/// rounding would then pass for growth.
void balance(Eigen::MatrixXcd& matrix) {
  constexpr int most_sweeps = 20;
  bool has_changed = true;
  for (int sweep = 0; sweep < most_sweeps && std::exchange(has_changed, false); ++sweep) {
    for (Eigen::Index k = 0; k < matrix.rows(); ++k) {
      const std::complex<double> own = std::exchange(matrix(k, k), 0);
      const double ratio = matrix.row(k).squaredNorm() / matrix.col(k).squaredNorm();
      if (const int power = std::isnormal(ratio) ? std::ilogb(ratio) / 4 : 0; power != 0) {
        matrix.col(k) *= std::ldexp(1.0, power);
        matrix.row(k) *= std::ldexp(1.0, -power);
        has_changed = true;
      }
      matrix(k, k) = own;
    }
  }
}

}  // namespace

Amplification::Amplification(const Program& program, std::vector<Carry> state, std::vector<Term> terms)
    : terms_(std::move(terms)), state_(std::move(state)), versions_(program.versions.size()) {
  for (int axis = 0; axis < program.grid.dims; ++axis) {
    if (program.grid.domain.size[axis] > 1) axes_.push_back(axis);
  }
}

double Amplification::shortest_growth() const {
  double most = -infinity();
  for (unsigned choice = 1; choice < 1U << axes_.size(); ++choice) {
    Wave wave{};
    for (std::size_t k = 0; k < axes_.size(); ++k) wave[axes_[k]] = (choice >> k & 1U) * std::numbers::pi;
    most = std::max(most, growth(wave));
  }
  return most;
}

double Amplification::growth(const Wave& wave) const {
  using Complex = std::complex<double>;
  // A row for each version: how it depends on the state at the step's start.
  const std::size_t size = state_.size();
  std::vector<Complex> rows(versions_ * size);
  for (std::size_t k = 0; k < size; ++k) rows[state_[k].to.number * size + k] = 1;
  for (const auto& [target, input, offset, weight] : terms_) {
    double phase = 0;
    for (const int axis : axes_) phase += wave[axis] * static_cast<double>(offset[axis]);
    const Complex factor = weight * std::polar(1.0, phase);
    for (std::size_t k = 0; k < size; ++k)
      rows[target.number * size + k] += factor * rows[input.number * size + k];
  }
  Eigen::MatrixXcd matrix(size, size);
  for (std::size_t row = 0; row < size; ++row) {
    for (std::size_t k = 0; k < size; ++k) matrix(row, k) = rows[state_[row].from.number * size + k];
  }
  balance(matrix);
  const Eigen::ComplexSchur<Eigen::MatrixXcd> triangular(matrix, false);
  if (triangular.info() != Eigen::Success) return 0;
  return std::log(triangular.matrixT().diagonal().cwiseAbs().maxCoeff());
}

Amplification::Wave Amplification::climb(Wave wave) const {
  constexpr int most_rounds = 60;
  double best = growth(wave);
  double stride = std::numbers::pi / 8;
  for (int round = 0; round < most_rounds && stride > 1e-3; ++round) {
    const Wave from = wave;
    for (const int axis : axes_) {
      for (const double move : {stride, -stride}) {
        Wave next = wave;
        next[axis] += move;
        if (const double value = growth(next); value > best + 1e-9)
          std::tie(wave, best) = std::pair{next, value};
      }
    }
    if (wave == from) stride /= 2;
  }
  return wave;
}

Amplification::Wave Amplification::worst_wave(const Wave& hint) const {
  // Opposite waves grow alike, so the first axis needs only half a turn.
  const Index half_turn = axes_.size() == 3 ? 2 : 8;
  Box lattice{{}, {1, 1, 1}};
  for (const int axis : axes_) lattice.hi[axis] = axis == axes_[0] ? half_turn + 1 : 2 * half_turn;
  std::pair<double, Wave> worst{-infinity(), {}};
  for (const Box& point : tiles(lattice, {1, 1, 1})) {
    Wave wave{};
    for (const int axis : axes_)
      wave[axis] = std::numbers::pi * static_cast<double>(point.lo[axis]) / static_cast<double>(half_turn);
    worst = std::max(worst, {growth(wave), wave});
  }
  const Wave from_lattice = climb(worst.second);
  const Wave from_hint = climb(hint);
  return growth(from_lattice) > growth(from_hint) ? from_lattice : from_hint;
}

}  // namespace halocline
