#include "support/number_table.hpp"

#include "tests/support/catch.hpp"
#include "tests/support/refusal.hpp"

namespace halocline {
namespace {

std::string refusal(const std::string& text) {
  return test::refusal_of([&] { parse_number_table(text, "t.csv"); });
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

TEST_CASE("titles, units and names with a # leave the numbers as they are") {
  const std::string text = GENERATE(
      "Survey 7, north,,\n,,\nname,x,y\n,(m),(m)\nA,1250.5,2\nB,3,4\n",
      "Receiver positions\nx y\nm m\n1250.5 2\n3 4\n", "Receivers\n1250.5,2\n3,4\n",
      "name,x,y\n#1,1250.5,2\n#2,3,4\n", "Well #,x,y\nWell #1,1250.5,2\n# dry,5,6\n\"#2\",3,4,#deep\n",
      "x,y\n1250.5,2\n#5,6\n3,4\n", "\"x\n(m)\";y\n1.250,5;2\n3;4\n", "x,y\n\"1,250.5\",2\n3,4\n");
  CAPTURE(text);
  const NumberTable table = parse_number_table(text, "t.csv");
  CHECK(table.values == std::vector{1250.5, 2.0, 3.0, 4.0});
  CHECK(table.warnings.empty());
}

TEST_CASE("UTF-16 is decoded, and a comment may name the columns") {
  using namespace std::string_literals;
  // A minus sign of its own, U+2212.
  CHECK(parse_number_table("\xFE\xFF\x22\x12\0"s + "7", "t.csv").values == std::vector{-7.0});
  CHECK(parse_number_table("# made by hand\n# y (m) x (m)\n1,2\n", "t.csv").other_headers ==
        std::vector<Names>(1, {"y (m)", "x (m)"}));
}

TEST_CASE("a table that cannot be read is refused with its line") {
  const auto [text, cause] = GENERATE(table<std::string, std::string>({
      {"1,2\n\n3\n4,5", "t.csv:3: this line has 1 column, but line 1 has 2"},
      {"1,,2\n3,4,5", "t.csv:1: expected a number, but a cell is empty"},
      {"1,2o\n3,4", "t.csv:1: expected a number, but found '2o'"},
      {"1,2\n#DIV/0!,4\n5,6", "t.csv:2: expected a number, but found '#DIV/0!'"},
      {"x,y\n# nothing\n", "t.csv has no numbers"},
      {"flow\n1\n\"\"\n3", "t.csv:3: expected a number, but a cell is empty"},
      {"day,flow\nMon,1\nTue,\nWed,3", "t.csv:3: expected a number, but a cell is empty"},
      {"day,flow\nMon,\nTue,2\nWed,3", "t.csv:2: expected a number, but a cell is empty"},
      {"day,flow\n2024-01-01,about 1\n2024-01-02,2", "t.csv:2: expected a number, but found 'about 1'"},
      {"x,y\n-,-\n1,2", "a row of units"},
      {"flow\nNA\n2\n3", "t.csv:2: expected a number, but found 'NA'"},
      {"#N/A\n2\n3", "t.csv:1: expected a number, but found '#N/A'"},
      {"flow\n980.5\n\"1,250\"", "t.csv:3: '1,250' here and '980.5' on line 2"},
      {"flow\n1.250\n\"980,5\"", "t.csv:2: '1.250' here and '980,5' on line 3"},
      {"flow\n\"1,250\"\n980", "t.csv:2: the mark in '1,250'"},
      {"flow\n1,5\n2,5", "decimal commas need semicolons or quotes"},
      {"Run 5 results\n1 2 3\n4 5 6", "put # before a title"},
  }));
  CAPTURE(text, refusal(text));
  CHECK(refusal(text).find(cause) != std::string::npos);
}

TEST_CASE("what may have moved or hidden a value is warned of") {
  const auto [text, cause] = GENERATE(table<std::string, std::string>({
      {"flow\n1\n\n3\n4", "t.csv:3: this empty line"},
      {"flow\n\n2\n3", "t.csv:2: this empty line"},
      {"1\t\t3\t4", "t.csv:1: an empty cell"},
      {"flow\nice\n2\n3", "t.csv:2: 'ice' is taken as a heading"},
      {"day,flow\nMon,ice\nTue,2", "t.csv:2: 'Mon,ice' is taken as a heading"},
      {"name,x\nA,1\nB,2\nTotal,3", "t.csv:4: the row 'Total'"},
      {"name,x\nA,1\n#B,2\nC,3", "t.csv:3: the row '#B'"},
      {"time,flow\n0,5 m3\n1,6 m3", "the column 'flow'"},
      {"name;flow\na;1.250\nb;980", "t.csv:2: the mark in '1.250'"},
  }));
  const std::string warnings = joined(parse_number_table(text, "t.csv").warnings);
  CAPTURE(text, warnings);
  CHECK(warnings.find(cause) != std::string::npos);
}

TEST_CASE("a column of formatted numbers is refused, and not passed over as names") {
  for (const std::string cell : {"1 250", "1\u202F250,5", "1'250'000", "1,250,000", "5%", "2,5 %"}) {
    CHECK(refusal("x;y;z\n1;" + cell + ";3") ==
          "t.csv:2: expected a number, but found '" + cell +
              "'; save it without thousands separators or a percent sign");
  }
  for (const std::string name : {"01.02.2024", "2024-02-01", "12:30", "Well 100", "100 A"})
    CHECK(parse_number_table("x;name;z\n1;" + name + ";3", "t.csv").values == std::vector{1.0, 3.0});
}

}  // namespace halocline
