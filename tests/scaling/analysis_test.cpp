#include "scaling/analysis.hpp"

#include <cmath>
#include <numbers>

#include "tests/support/catch.hpp"
#include "tests/support/dice.hpp"
#include "tests/support/refusal.hpp"

namespace halocline::scaling {
namespace {

/// Five repeats at each count, with normal noise of this relative size.
Study noisy_study(Kind kind, const std::vector<int>& counts, double noise, unsigned seed,
                  const std::function<double(double)>& seconds) {
  test::Dice dice(seed);
  Study study{.kind = kind};
  for (const int ranks : counts) {
    Timing& point = study.points.emplace_back(Timing{ranks});
    for (int repeat = 0; repeat < 5; ++repeat) {
      const double radius = std::sqrt(-2 * std::log(1 - dice.fraction()));
      point.seconds.push_back(seconds(ranks) *
                              (1 + noise * radius * std::cos(2 * std::numbers::pi * dice.fraction())));
    }
  }
  return study;
}

std::function<double(double)> law_with(Kind kind, double serial) {
  return [=](double p) {
    return kind == Kind::Strong ? 100 * (serial + (1 - serial) / p) : 100 * p / (p - serial * (p - 1));
  };
}

TEST_CASE("fits recover known serial fractions, and their intervals hold them 19 times in 20") {
  const Kind kind = GENERATE(Kind::Strong, Kind::Weak);
  const double serial = GENERATE(0.01, 0.05, 0.3);
  const auto counts = GENERATE(std::vector{1, 2, 4, 8, 16, 32}, std::vector{4, 6, 8, 16, 64});
  constexpr int trials = 400;
  int held = 0;
  int blamed_on_communication = 0;
  std::vector<double> fractions(trials);
  for (unsigned seed = 0; seed < trials; ++seed) {
    const Analysis analysis = analyse(noisy_study(kind, counts, 0.01, seed, law_with(kind, serial)));
    const SerialLaw law = analysis.serial.value_or(SerialLaw{});
    fractions[seed] = law.fraction;
    held += law.interval[0] <= serial && serial <= law.interval[1] ? 1 : 0;
    blamed_on_communication += analysis.explanation == Explanation::Communication ? 1 : 0;
  }
  // The median, since a fraction is never given as negative, and that lifts the mean.
  CHECK(std::abs(median_of(fractions).value - serial) < 0.02 * serial + (kind == Kind::Weak ? 0.005 : 0));
  CHECK(held > 0.91 * trials);
  CHECK(held < 0.99 * trials);
  CHECK(blamed_on_communication < 0.05 * trials);
}

TEST_CASE("exact timings give Karp and Flatt's fraction and the limit of 80%, from any baseline") {
  const Kind kind = GENERATE(Kind::Strong, Kind::Weak);
  const int base = GENERATE(1, 3);
  const Analysis analysis = analyse(noisy_study(kind, {base, 4, 8, 64}, 0, 1, law_with(kind, 0.05)));
  for (std::size_t k = 1; k < 4; ++k)
    CHECK(std::abs(analysis.rows[k].value_or(Row{}).karp_flatt.value_or(0) - 0.05) < 1e-12);
  if (kind == Kind::Strong) {
    CHECK(analysis.efficient_ranks == (base == 1 ? 4 : 8));
    CHECK(analysis.efficient_ranks_by_fit == (base == 1 ? 6 : 8));
  }
}

TEST_CASE("the verdict tells halos from serial code") {
  const std::vector counts{1, 2, 4, 8, 16, 32, 64, 128};
  const auto explanation = [&](Kind kind, const std::function<double(double)>& seconds) {
    return analyse(noisy_study(kind, counts, 0.005, 3, seconds)).explanation;
  };
  CHECK(explanation(Kind::Strong, [](double p) { return (100 + 20 * (std::sqrt(p) - 1)) / p; }) ==
        Explanation::Communication);
  CHECK(explanation(Kind::Strong, [](double p) { return 100 / p + 0.1 * p; }) == Explanation::Communication);
  CHECK(explanation(Kind::Weak, [](double p) { return 10 + std::log2(p); }) == Explanation::Communication);
  CHECK(explanation(Kind::Strong, law_with(Kind::Strong, 0.1)) == Explanation::Serial);
  CHECK(explanation(Kind::Strong, [](double p) { return 100 / p; }) == Explanation::NoLoss);
  CHECK(explanation(Kind::Strong, [](double p) { return std::pow(p, -1.1); }) == Explanation::Superlinear);
  CHECK(explanation(Kind::Strong, [](double p) { return (p == 8 ? 900 : 100) / p; }) == Explanation::Neither);
}

TEST_CASE("points that share hardware or failed stay out of the fits") {
  Study study = noisy_study(Kind::Strong, {1, 2, 4, 8, 16}, 0, 1, law_with(Kind::Strong, 0.1));
  study.points[3] = {.ranks = 8, .failure = "no memory"};
  study.points[4] = {.ranks = 16, .seconds = {500}, .is_shared = true};
  CHECK(std::abs(analyse(study).serial.value_or(SerialLaw{}).fraction - 0.1) < 1e-12);
  study.points[2].is_shared = true;
  study.points[0].checksums = {"a", "a"};
  study.points[1].checksums = {"a", "b"};
  CHECK(!analyse(study).serial);
  const std::string words = joined(verdict(study, analyse(study)));
  for (const char* part :
       {"too few points", "8 ranks failed: no memory", "At 4, 16 ranks, some shared", "CHECKSUMS DIFFER"})
    CHECK(words.find(part) != std::string::npos);
}

TEST_CASE("quantiles and intervals agree with published tables") {
  for (const auto& [degrees, t] : {std::pair{1, 12.706}, {2, 4.303}, {3, 3.182}, {10, 2.228}, {25, 2.060}})
    CHECK(std::abs(student_t(0.95, degrees) - t) < 1e-3);
  CHECK(median_of({5, 1, 4, 2, 3}).interval == Interval{1, 5});
  const Median of_ten = median_of({1, 2, 3, 4, 5, 6, 7, 8, 9, 10});
  CHECK(of_ten.value == 5.5);
  CHECK(of_ten.interval == Interval{2, 9});
  CHECK(std::abs(of_ten.confidence - 0.9785) < 1e-4);
}

TEST_CASE("timings are read as spreadsheets save them") {
  const std::string text = GENERATE(
      "ranks,seconds\n1,10.5\n2,5.25\n1,9.5\n",
      "\xEF\xBB\xBFRanks;SECONDS\r\n1;10,5\r\n2;5,250\r\n1;9,5\r\n;\r\n",
      "Time by ranks, 2026;;\n;;\nHost;Ranks;Seconds\na;2;5,25\nb;1;10,5\nc;1;9,5",
      "sep=,\n\"ranks\",\"seconds\"\n1,\"10,5\"\n2,\"5,250\"\n1,\"9,5\"",
      "# np  time_ms\n1  10500\n2.0  5250 # quick\n1  9500",
      "MPI ranks\tWall time (s)\tcells/s\n1\t1.05E+01\t3\n1\t9.5\t3\n2\t5.25\t6",
      "2026 "
      "runs\nnodes,ranks,seconds,time\n1,1,10.5,noon\n1,2,5.25,noon\nnodes,ranks,seconds,time\n1,1,9.5,noon");
  CAPTURE(text);
  const Study study = parse_timings(text, "t.csv", Kind::Strong);
  REQUIRE(study.points.size() == 2);
  CHECK(study.points[0].seconds == std::vector{10.5, 9.5});
  CHECK(study.points[1].seconds == std::vector{5.25});
}

TEST_CASE("timings keep their unit, and may be as a clock or sacct shows them") {
  const auto [text, unit] = GENERATE(table<std::string, std::string>({
      {"Nodes,Elapsed\n1,1-01:00:00\n2,01:23:45", "node"},
      {"GPUs;Wall time (h:mm:ss)\n1;25:00:00,0\n2;1:23:45", "GPU"},
      {"cores,time (m:ss)\n1,1500:00\n2,83:45", "core"},
      {"ranks,seconds,unit\n1,90000,nodes\n2,5025,nodes", "node"},
      {"JobID|NNodes|NCPUS|Elapsed|State|\n7|1|64|1-01:00:00|COMPLETED|\n7.batch|1|64|1-01:00:01|COMPLETED|\n"
       "8|2|128|01:23:45|COMPLETED|\n8.0|2|128|01:23:40|COMPLETED|\n9|2|128|00:00:09|CANCELLED by 5|",
       "node"},
      {"JobID|AllocTRES|ElapsedRaw\n7|cpu=8,gres/gpu=1,node=1|90000\n8|cpu=16,gres/gpu=2,node=1|5025", "GPU"},
      {"  NTasks JobID           JobName    Elapsed \n-------- ------------ ---------- ---------- \n"
       "         7               my heat 1-02:23:50 \n       1 7.batch           batch 1-02:23:50 \n"
       "       1 7.0           halocline 1-01:00:00 \n       2 7.1           halocline   01:23:45 \n",
       "task"},
  }));
  CAPTURE(text);
  const Study study = parse_timings(text, "t.csv", Kind::Strong);
  CHECK(study.unit == unit);
  REQUIRE(study.points.size() == 2);
  CHECK(study.points[0].seconds == std::vector{90000.0});
  CHECK(study.points[1].seconds == std::vector{5025.0});
  CHECK(verdict(study, analyse(study))[0].find("On 2 " + unit + "s it takes") != std::string::npos);
}

TEST_CASE("timings that could mean two things are refused with the cause") {
  const auto [text, cause] = GENERATE(table<std::string, std::string>({
      {"1,10\n2,5", "no header"},
      {"ranks,seconds\n1,10,5", "t.csv:2: this line has 3 columns"},
      {"ranks,seconds\n1,\"1,234\"\n2,600", "decimals or thousands"},
      {"ranks;seconds\n1;1.234\n2;600,5", "mark their decimals differently"},
      {"ranks;seconds\n1.000;3", "decimals or thousands"},
      {"ranks,seconds,Seconds\n1,2,3", "any of the columns"},
      {"nodes,cores,seconds\n1,2,3", "any of the columns"},
      {"ranks,time\n1,2", "has no unit"},
      {"ranks,seconds\n1.5,2", "expected a number of ranks"},
      {"ranks,seconds\n1,-2", "more than 0"},
      {"ranks,seconds\n1,#DIV/0!", "#DIV/0!"},
      {"ranks,seconds\n", "no timings"},
      {"nodes,time\n1,12:30", "hours and minutes, or minutes and seconds"},
      {"nodes,time\n1,1:x:30", "such as 01:23:45"},
      {"JobID|NNodes|Elapsed|State\n7|1|00:10:00|TIMEOUT", "the state TIMEOUT"},
  }));
  const std::string message =
      test::refusal_of([&given = text] { parse_timings(given, "t.csv", Kind::Strong); });
  CAPTURE(text, message);
  CHECK(message.find(cause) != std::string::npos);
}

}  // namespace
}  // namespace halocline::scaling
