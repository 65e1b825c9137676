#pragma once

#include "draw/figure.hpp"
#include "scaling/study.hpp"
#include "scaling/table.hpp"

namespace halocline::scaling {

/// A report. All its text is plain.
struct Page {
  std::string title;
  Names summary;
  /// Each with the name of its own file.
  std::vector<std::pair<std::string, draw::Figure>> figures;
  Table table;
  Names method;
  Facts facts;
  std::string case_text;

  /// The table and the summary.
  [[nodiscard]] std::string for_terminal() const;
};

/// One file of HTML that makes no requests, and beside it each figure as SVG. Throws `RunError`.
void write_page(const Page& page, const fs::path& path);

}  // namespace halocline::scaling
