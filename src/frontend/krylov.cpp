#include "frontend/krylov.hpp"

namespace halocline {
namespace {

Formula product(Formula a, Formula b) { return a.wide() * b.wide(); }

/// Begins the loop, with one pass over the residual that also takes these sums.
void begin_loop(SolveWriter& writer, const LinearSystem& system, Formula residual,
                std::vector<SolveWriter::Sum> sums) {
  writer.set("carried", writer.number(0));
  writer.mark(Mark::Loop);
  sums.push_back({residual_squares, square(residual.wide() / system.weight)});
  if (system.over_weights) sums.push_back({"drift", residual});
  writer.reduce(sums);
  // A NaN ends the loop too.
  writer.set("done", !(writer.scalar(residual_squares) > system.target));
  writer.mark(Mark::Until, {writer.scalar("done"), writer.number(static_cast<double>(system.most_iterations)),
                            writer.scalar("rounds"), writer.scalar("carried"),
                            writer.scalar(residual_squares) / system.target});
}

/// Rounding gives a singular system's residual a mean, which no correction could remove.
Formula without_drift(SolveWriter& writer, const LinearSystem& system, Formula residual) {
  if (!system.over_weights) return residual;
  return residual - system.unknowns * (writer.scalar("drift") * *system.over_weights);
}

}  // namespace

Formula write_conjugate_gradients(SolveWriter& writer, const LinearSystem& system, Formula guess,
                                  Formula residual) {
  const FieldId correction = writer.correction_field();
  const std::vector first = writer.store({{correction, residual}, {correction, writer.number(0)}});
  const Formula r = first[0];
  begin_loop(writer, system, r, {});

  const Formula z = writer.cycle(r, residual_squares);
  writer.reduce({{"r z", product(r, z)}});
  const Formula rz = writer.scalar("r z");
  const Formula direction = writer.store(fused(rz * writer.scalar("carried"), first[1], z));
  writer.set("carried", writer.number(1) / rz);
  const Formula change = system.apply(direction);
  writer.reduce({{"curvature", product(direction, change)}});
  const Formula length = rz / writer.scalar("curvature");
  const std::vector next =
      writer.store({{writer.field(), fused(length, direction, guess)},
                    {correction, without_drift(writer, system, fused(-length, change, r))}});
  return writer.end_loop({guess, r, first[1]}, {next[0], next[1], direction}, "carried");
}

// Van der Vorst's method. Its shadow residual is noise, which makes a breakdown unlikely. The second step is
// kept from getting short, as Sleijpen and van der Vorst (1995) advise.
Formula write_bicgstab(SolveWriter& writer, const LinearSystem& system, Formula guess, Formula residual,
                       Formula noise, Formula emphasis) {
  constexpr double least_cosine = 0.7;
  const FieldId correction = writer.correction_field();
  const std::vector first =
      writer.store({{correction, residual},
                    {correction, writer.number(0)},
                    {correction, where(system.unknowns, emphasis * (noise - writer.number(0.5)), 0)}});
  const Formula r = first[0];
  const Formula shadow = first[2];
  const auto corrected = [&](Formula vector) {
    const Formula whole = writer.cycle(vector, residual_squares);
    return system.has_holes ? writer.store(where(system.unknowns, whole, 0)) : whole;
  };
  begin_loop(writer, system, r, {{"rho", product(shadow, r)}});

  const Formula rho = writer.scalar("rho");
  const Formula p = writer.store(fused(rho * writer.scalar("carried"), first[1], r));
  const Formula y = corrected(p);
  const Formula v = writer.store(system.apply(y));
  writer.reduce({{"shadow v", product(shadow, v)}});
  const Formula alpha = rho / writer.scalar("shadow v");
  const std::vector halfway =
      writer.store({{writer.field(), fused(alpha, y, guess)}, {correction, fused(-alpha, v, r)}});
  const Formula s = halfway[1];
  const Formula z = corrected(s);
  const Formula t = system.apply(z);
  const auto inner = [&](Formula a, Formula b) { return (emphasis * a.wide()) * (emphasis * b.wide()); };
  writer.reduce({{"s s", inner(s, s)}, {"s t", inner(s, t)}, {"t t", inner(t, t)}});
  const Formula st = writer.scalar("s t");
  const Formula tt = writer.scalar("t t");
  const Formula size = where(tt > 0, larger(abs(st) / tt, least_cosine * sqrt(writer.scalar("s s") / tt)), 0);
  writer.set("omega", where(st > 0, size, -size));
  const Formula omega = writer.scalar("omega");
  const std::vector next = writer.store({{writer.field(), fused(omega, z, halfway[0])},
                                         {correction, without_drift(writer, system, fused(-omega, t, s))},
                                         {correction, fused(-omega, v, p)}});
  writer.set("carried", alpha / (omega * rho));
  return writer.end_loop({guess, r, first[1]}, next, "carried");
}

}  // namespace halocline
