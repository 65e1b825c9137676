// The flags that describe the filters of `convolve`, and how `--then` divides them.
#include "cli/filter_flags.hpp"

#include <fmt/format.h>

#include <cmath>

#include "cli/flags.hpp"

namespace halocline::cli {
namespace {

using Setter = std::function<void(FilterFlags&, const std::string& flag, const std::string& text)>;

struct FilterFlag {
  std::string name;
  /// Empty if it takes no value.
  std::string type;
  std::string help;
  Setter set;
  /// If it names a filter.
  std::optional<FilterKind> kind;
};

template <class Value, class Parse>
Setter into(Value FilterFlags::* member, Parse parse) {
  return [member, parse](FilterFlags& flags, const std::string& flag, const std::string& text) {
    flags.*member = parse(flag, text);
  };
}

std::string as_it_is(const std::string& /*flag*/, const std::string& text) { return text; }

std::vector<FilterMode> parse_modes(const std::string& flag, const std::string& text) {
  const Names words{"reflect", "mirror", "nearest", "wrap", "constant"};
  const std::map<std::string, std::string> synonyms{
      {"grid-mirror", "reflect"}, {"grid-wrap", "wrap"}, {"grid-constant", "constant"}};
  std::vector<FilterMode> modes;
  for (const std::string& item : items_of(text))
    modes.push_back(static_cast<FilterMode>(
        place_among(flag, words, synonyms.contains(item) ? synonyms.at(item) : item)));
  return modes;
}

std::vector<FilterFlag> filter_flags() {
  using F = FilterFlags;
  using Text = const std::string&;
  const Setter text = into(&F::text, as_it_is);
  const Setter sigmas = into(&F::lengths, parse_lengths);
  const Setter sizes = into(&F::lengths, parse_sizes);
  return {
      {"--kernel", "FILE[:DATASET]", "Convolve with this array, in any of those formats or as text", text,
       FilterKind::Convolve},
      {"--gaussian", "S[,S..]", "Smooth with this sigma, in cells or as 0.5um; lists are in array order",
       sigmas, FilterKind::Gaussian},
      {"--box", "N[,N..]", "Take the mean over this many cells", sizes, FilterKind::Uniform},
      {"--median", "N[,N..]", "Take their median", sizes, FilterKind::Median},
      {"--minimum", "N[,N..]", "Take the least of them", sizes, FilterKind::Minimum},
      {"--maximum", "N[,N..]", "Take the greatest", sizes, FilterKind::Maximum},
      {"--laplace", "", "Sum the second differences", text, FilterKind::Laplace},
      {"--log", "S[,S..]", "The Laplacian of a Gaussian of this sigma", sigmas, FilterKind::GaussianLaplace},
      {"--gradient-magnitude", "S[,S..]", "The length of its gradient", sigmas,
       FilterKind::GradientMagnitude},
      {"--sobel", "AXIS", "Sobel's derivative along x, y or z, or along an array axis such as 0 or -1", text,
       FilterKind::Sobel},
      {"--threshold", "T", "Give 1 above this value, and otherwise 0", into(&F::threshold, parse_real),
       FilterKind::Threshold},
      {"--deconvolve", "PSF", "Undo this blur, by Richardson and Lucy's iteration", text,
       FilterKind::Deconvolve},
      {"--iterations", "N", "Of --deconvolve (default 50)",
       into(&F::iterations, [](Text flag, Text count) { return parse_count(flag, count, 10'000); })},
      {"--order", "N[,N..]", "Take this derivative of --gaussian", into(&F::order, integers_from(0))},
      {"--truncate", "T", "Cut a Gaussian at this many sigmas (default 4)", into(&F::truncate, parse_real)},
      {"--correlate", "", "Do not reverse the kernel", into(&F::correlates, [](Text, Text) { return true; })},
      {"--origin", "O[,O..]", "Shift the kernel or the box, as in SciPy",
       into(&F::origin, integers_from(-(Index{1} << 40U)))},
      {"--nan", "propagate|ignore", "Pass NaNs on, or leave them out and renormalise",
       into(&F::ignores_nan,
            [](Text flag, Text word) { return place_among(flag, {"propagate", "ignore"}, word) == 1; })},
      {"--axes", "AXES", "The axes to filter along, such as zyx or lat,lon; the others are looped over",
       into(&F::axes, as_it_is)},
      {"--mode", "reflect|mirror|nearest|wrap|constant",
       "The values beyond the faces, or a list of them; by default reflect", into(&F::modes, parse_modes)},
      {"--cval", "V", "The value for --mode constant (default 0)", into(&F::cval, parse_real)},
      {"--method", "auto|direct|separable|fft", "How a filter is computed; methods round differently",
       into(&F::method, [](Text flag, Text word) {
         return static_cast<Method>(place_among(flag, {method_names.begin(), method_names.end()}, word));
       })}};
}

template <class Value>
void share_if_single(std::vector<FilterFlags>& filters, std::optional<Value> FilterFlags::* setting) {
  const auto has_it = [&](const FilterFlags& flags) { return (flags.*setting).has_value(); };
  if (std::ranges::count_if(filters, has_it) != 1) return;
  const std::optional<Value> only = (*std::ranges::find_if(filters, has_it)).*setting;
  for (FilterFlags& flags : filters) flags.*setting = only;
}

std::vector<FilterFlags> chain_typed(const CLI::App& app) {
  const std::vector<FilterFlag> known = filter_flags();
  std::vector<FilterFlags> filters(1);
  for (const auto& [option, text] : as_typed(app)) {
    const std::string name = option->get_name();
    const auto flag = std::ranges::find(known, name, &FilterFlag::name);
    if (name == "--then") filters.emplace_back();
    if (flag == known.end() || (flag->type.empty() && CLI::detail::to_flag_value(text) <= 0)) continue;
    flag->set(filters.back(), name, text);
    if (const auto kind = flag->kind) {
      filters.back().given.push_back(name);
      filters.back().kind = *kind;
    }
  }
  share_if_single(filters, &FilterFlags::axes);
  share_if_single(filters, &FilterFlags::modes);
  share_if_single(filters, &FilterFlags::cval);
  share_if_single(filters, &FilterFlags::method);
  return filters;
}

void check_one_filter(const FilterFlags& flags) {
  if (flags.given.empty() || std::ranges::count(flags.given, flags.flag()) != std::ssize(flags.given)) {
    Names filters;
    for (const FilterFlag& flag : filter_flags()) {
      if (flag.kind) filters.push_back(flag.name);
    }
    throw InputError(
        fmt::format("give exactly one filter, or several with --then between them: {}", joined(filters)));
  }
  const auto check = [&](bool is_given, std::string_view flag, const Names& takers) {
    if (is_given && !contains(takers, flags.flag()))
      throw InputError(fmt::format("{} is for {}, and not for {}", flag, joined(takers), flags.flag()));
  };
  check(flags.correlates, "--correlate", {"--kernel"});
  check(std::ranges::count(flags.origin, 0) != std::ssize(flags.origin), "--origin",
        {"--kernel", "--box", "--median", "--minimum", "--maximum"});
  check(flags.truncate.has_value(), "--truncate", {"--gaussian", "--log", "--gradient-magnitude"});
  check(!flags.order.empty(), "--order", {"--gaussian"});
  check(flags.iterations.has_value(), "--iterations", {"--deconvolve"});
  check(flags.ignores_nan && flags.kind >= FilterKind::Minimum, "--nan ignore",
        {"--kernel", "--gaussian", "--box"});
  if (flags.truncate && (!std::isfinite(*flags.truncate) || *flags.truncate < 0))
    throw InputError("--truncate must be finite, and not negative");
  if (std::isnan(flags.threshold)) throw InputError("--threshold is a NaN, which nothing is above");
}

}  // namespace

void add_filter_flags(CLI::App& app, std::vector<FilterFlags>& filters) {
  for (const FilterFlag& flag : filter_flags()) {
    if (flag.type.empty()) {
      app.add_flag(flag.name, flag.help);
    } else {
      app.add_option(flag.name, flag.help)->type_name(flag.type);
    }
  }
  // CLI11 keeps values by option, so the chain is read off in the order typed, once all are in.
  app.add_flag_function(
         "--then", [&app, &filters](std::int64_t /*count*/) { filters = chain_typed(app); },
         "Begin the next filter, which takes the last one's result")
      ->force_callback()
      ->default_str("0")
      ->option_text(" ");
}

Names check_filter_flags(const ConvolveCommand& command) {
  Names warnings;
  bool has_cval = false;
  bool uses_cval = false;
  for (const FilterFlags& flags : command.filters) {
    check_one_filter(flags);
    if (flags.given.size() > 1) {
      warnings.push_back(fmt::format(
          "{} is given more than once, and only the last counts; to filter twice, put --then between them",
          flags.flag()));
    }
    const bool has_own = flags.cval.value_or(0) != 0;
    has_cval = has_cval || has_own;
    uses_cval =
        uses_cval || (has_own && flags.modes && std::ranges::count(*flags.modes, FilterMode::Constant) > 0);
  }
  if (has_cval && !uses_cval) warnings.emplace_back("--cval has no effect without --mode constant");
  if (command.type && (command.type->big_endian || command.type->name() == "f16"))
    throw InputError("--dtype: the output can be f32, f64 or any integer type, in this machine's byte order");
  return warnings;
}

}  // namespace halocline::cli
