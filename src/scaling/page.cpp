#include "scaling/page.hpp"

#include <fmt/format.h>

#include "draw/pictures.hpp"

namespace halocline::scaling {
namespace {

constexpr std::string_view style = R"(
body { font: 15px/1.5 Helvetica, Arial, sans-serif; color: #222; background: #fff; max-width: 1140px; margin: 2em auto; padding: 0 1.5em }
h1 { font-size: 1.7em; line-height: 1.2; overflow-wrap: anywhere }
h2 { font-size: 1.15em; margin: 1.8em 0 .6em; padding-bottom: .2em; border-bottom: 1px solid #ddd }
p, li { max-width: 56em }
li { margin: .25em 0 }
ul { padding-left: 1.2em }
svg { max-width: 100%; height: auto; vertical-align: top; margin-top: 1em; break-inside: avoid }
.wide { overflow-x: auto }
table { border-collapse: collapse; font-size: 14px; font-variant-numeric: tabular-nums }
th, td { padding: .25em .5em; text-align: right; border-bottom: 1px solid #e4e4e4 }
th { border-bottom: 1.5px solid #222; vertical-align: bottom }
dl { display: grid; grid-template-columns: max-content auto; gap: .15em 1.5em }
dt { color: #666 }
dd { margin: 0; overflow-wrap: anywhere }
pre { background: #f6f6f6; padding: 1em; font-size: 13px; white-space: pre-wrap }
)";

std::string elements(const Names& texts, std::string_view tag) {
  std::string html;
  for (const std::string& text : texts) html += fmt::format("<{0}>{1}</{0}>\n", tag, markup_text(text));
  return html;
}

std::string wrapped(const std::string& sentence) {
  constexpr std::size_t width = 100;
  Names lines(1);
  for (const std::string& word : split(sentence, ' ')) {
    if (!lines.back().empty() && lines.back().size() + word.size() >= width) lines.emplace_back();
    lines.back() += (lines.back().empty() ? "" : " ") + word;
  }
  return joined(lines, "\n") + "\n";
}

}  // namespace

std::string Page::for_terminal() const {
  std::string text = title + "\n\n" + table.for_terminal() + "\n";
  for (const std::string& sentence : summary) text += wrapped(sentence);
  return text;
}

void write_page(const Page& page, const fs::path& path) {
  std::string figures;
  for (const auto& [name, figure] : page.figures) {
    const std::string svg = draw::to_svg(figure);
    write_file(path.parent_path() / name, svg);
    figures += svg;
  }
  std::string facts;
  for (const auto& [label, value] : page.facts) facts += elements({label}, "dt") + elements({value}, "dd");
  write_file(
      path, fmt::format(R"(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<title>{0}</title>
<style>{1}</style>
</head>
<body>
<h1>{0}</h1>
<ul>
{2}</ul>
{3}<h2>Timings</h2>
{4}<h2>Method</h2>
{5}<dl>
{6}</dl>
{7}</body>
</html>
)",
                        markup_text(page.title), style, elements(page.summary, "li"), figures,
                        page.table.as_html(), elements(page.method, "p"), facts,
                        page.case_text.empty() ? "" : "<h2>Case</h2>\n" + elements({page.case_text}, "pre")));
}

}  // namespace halocline::scaling
