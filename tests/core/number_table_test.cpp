#include "core/number_table.hpp"

#include "core/error.hpp"
#include "tests/support/catch.hpp"

namespace halocline {
namespace {

std::string refusal(const std::string& text) {
  try {
    parse_number_table(text, "t.csv");
  } catch (const InputError& error) {
    return error.what();
  }
  return "accepted";
}

}  // namespace

TEST_CASE("a table reads alike however it was saved") {
  using namespace std::string_literals;
  const Names forms{
      "1.5,-2\n300,0.25\n",
      "1.5, -2\n\n  300 ,.25",
      "\xEF\xBB\xBFx,y\r\n1.5,-2\r\n3e2,0.25\r\n,\r\n",
      "name\tx\ty\tnote\nWell A\t1.5\t-2\tdry\nWell B\t300\t0.25\t\n",
      "sep=;\rx;y\r1,5;-2;\r300;0,25;\r",
      "x pos\ty pos\n1,5\t-2\n300\t0,25",
      "# x y\n  1.5   -2  # first\n% more\n+3.0D+02 2.5E-1\n",
      "1,5 \u22122\n300\u00A00,25",
      "\"x\",\"y\"\n\"1,5\",\"-2\"\n\"300\",\"0,25\"\n",
      "\xFF\xFE"s + "1\0.\0"s + "5\0\t\0-\0"s + "2\0\n\0"s + "3\0e\0"s + "2\0\t\0.\0"s + "2\0"s + "5\0"s};
  for (const std::string& text : forms) {
    INFO(text);
    const NumberTable table = parse_number_table(text, "t.csv");
    CHECK(table.columns() == 2);
    CHECK(table.values == std::vector{1.5, -2.0, 300.0, 0.25});
  }
}

TEST_CASE("a table that cannot be read is refused with its line") {
  CHECK(refusal("1,2\n\n3\n4,5") == "t.csv:3: this line has 1 column, but line 1 has 2");
  CHECK(refusal("1;2\n1.000,5;3") ==
        "t.csv:2: expected a number, but found '1.000,5'; save it without thousands separators or a percent "
        "sign");
  CHECK(refusal("1,,2\n3,4,5") == "t.csv:1: expected a number, but found ''");
  CHECK(refusal("1,2o\n3,4") == "t.csv:1: expected a number, but found '2o'");
  CHECK(refusal("1,2\n#DIV/0!,4\n5,6") == "t.csv:2: expected a number, but found '#DIV/0!'");
  CHECK(refusal("x,y\n# nothing\n") == "t.csv has no numbers");
}

TEST_CASE("a column of formatted numbers is refused, and not passed over as names") {
  for (const std::string cell :
       {"1,250.5", "-1.250,5", "1 250", "1\u202F250,5", "1'250'000", "5%", "2,5 %"}) {
    CHECK(refusal("x;y;z\n1;" + cell + ";3") ==
          "t.csv:2: expected a number, but found '" + cell +
              "'; save it without thousands separators or a percent sign");
  }
  for (const std::string name : {"01.02.2024", "2024-02-01", "12:30", "Well 100", "100 A"})
    CHECK(parse_number_table("x;name;z\n1;" + name + ";3", "t.csv").values == std::vector{1.0, 3.0});
}

}  // namespace halocline
