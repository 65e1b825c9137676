#pragma once

#include "scaling/analysis.hpp"

namespace halocline::scaling {

inline constexpr std::string_view table_name = "scaling.csv";
inline constexpr std::string_view summary_name = "scaling.json";
inline constexpr std::string_view page_name = "report.html";

/// Writes these three files and the plots, but never over the file `source`. Returns the text for a terminal.
std::string write_report(const Study& study, const Analysis& analysis, const fs::path& directory,
                         const fs::path& source = {});

}  // namespace halocline::scaling
