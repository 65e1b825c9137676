#include "io/formats/slice_names.hpp"

#include <fmt/format.h>
#include <fnmatch.h>

#include <map>
#include <set>

#include "io/formats/readers.hpp"

namespace halocline {
namespace {

constexpr std::string_view decimal_digits = "0123456789";

bool matches_pattern(const std::string& pattern, const std::string& name) {
  if (const auto numbered = NumberedName::parse(pattern)) return numbered->covers(name);
  return fnmatch(pattern.c_str(), name.c_str(), 0) == 0;
}

/// Slices of one series may differ in the case and the spelling of their extension.
std::string plain_spelling(const std::string& name) {
  std::string plain = lower_case(name);
  if (plain.ends_with(".tiff")) plain.pop_back();
  return plain;
}

/// A file that is damaged still counts by its name, so that it is refused and not passed over.
bool may_be_slice(const fs::path& path, bool is_raw) {
  const std::string extension = lower_case(path.extension().string());
  if (has_tiff_extension(path) || extension == ".npy") return !is_raw;
  if (is_raw) return !contains({".txt", ".log", ".xml", ".json", ".csv", ".png", ".jpg", ".bmp"}, extension);
  const std::string start = read_file(path, 8).value_or("");
  return begins_as_tiff(start) || begins_as_npy(start);
}

}  // namespace

std::optional<NumberedName> NumberedName::parse(const std::string& text) {
  for (std::size_t at = text.find('%'); at != std::string::npos; at = text.find('%', at + 1)) {
    const std::size_t end = text.find_first_not_of(decimal_digits, at + 1);
    if (end == std::string::npos || text[end] != 'd' || end > at + 3) continue;
    const Index digits = parse_integer(text.substr(at + 1, end - at - 1)).value_or(1);
    return NumberedName{text.substr(0, at), static_cast<int>(digits), text.substr(end + 1)};
  }
  return std::nullopt;
}

std::string NumberedName::operator()(Index number) const {
  return fmt::format("{}{:0{}}{}", before, number, digits, after);
}

bool NumberedName::covers(std::string_view name) const {
  const std::size_t around = before.size() + after.size();
  return name.size() >= around + std::max(digits, 1) && name.starts_with(before) && name.ends_with(after) &&
         std::ranges::all_of(name.substr(before.size(), name.size() - around), is_digit);
}

bool has_tiff_extension(const fs::path& path) {
  return contains({".tif", ".tiff", ".btf", ".tf2", ".tf8"}, lower_case(path.extension().string()));
}

bool stands_for_slices(const fs::path& path) {
  std::error_code ignored;
  if (fs::exists(path, ignored)) return fs::is_directory(path, ignored);
  const std::string name = path.filename().string();
  return name.find_first_of("*?[") != std::string::npos || NumberedName::parse(name);
}

std::string short_name_of(const fs::path& path) {
  std::error_code ignored;
  const bool is_pattern = stands_for_slices(path) && !fs::exists(path, ignored);
  const fs::path whole = is_pattern ? fs::absolute(path).parent_path() : fs::absolute(path);
  return (whole / "").lexically_normal().parent_path().stem().string();
}

NumberedName NumberedFiles::File::pattern() const {
  const auto [first, length] = runs[counter];
  return {name.substr(0, first), static_cast<int>(length), name.substr(first + length)};
}

NumberedFiles::NumberedFiles(fs::path path, bool are_raw) : path_(std::move(path)) {
  std::error_code failure;
  const bool is_folder = fs::is_directory(path_, failure);
  folder_ = is_folder ? path_ : path_.parent_path();
  fs::directory_iterator entries(folder_.empty() ? "." : folder_, failure);
  if (failure) refuse_to_read(path_, failure.message());
  // By their names without the numbers.
  std::map<std::string, Files> alike;
  for (const fs::directory_entry& entry : entries) {
    File file{entry.path().filename().string()};
    const std::string& name = file.name;
    if (name.starts_with('.') || (entry.exists(failure) && !entry.is_regular_file(failure)) ||
        (!is_folder && !matches_pattern(path_.filename().string(), name)))
      continue;
    std::string rest;
    std::size_t end = 0;
    for (std::size_t at = 0; (at = name.find_first_of(decimal_digits, end)) != std::string::npos;) {
      rest += name.substr(end, at - end) + '/';
      end = std::min(name.find_first_not_of(decimal_digits, at), name.size());
      file.runs.emplace_back(at, end - at);
      constexpr std::size_t most_digits = 18;
      const std::size_t digits = std::min(end - at, most_digits);
      file.values.push_back(parse_integer(name.substr(end - digits, digits)).value_or(0));
    }
    if (!file.runs.empty()) alike[plain_spelling(rest + name.substr(end))].push_back(file);
  }
  for (auto& [rest, files] : alike) {
    std::ranges::sort(files, {}, &File::name);
    if (!is_folder || may_be_slice(folder_ / files[0].name, are_raw)) add_series(std::move(files));
  }
  std::ranges::stable_sort(series_, std::greater{}, &Files::size);
}

void NumberedFiles::add_series(Files alike) {
  // The counter is the number with the most values. Of two such, it is not the one that jumps, as a clock
  // does.
  std::size_t counter = 0;
  std::pair<std::size_t, Index> best;
  for (std::size_t run = 0; run < alike[0].runs.size(); ++run) {
    std::set<Index> values;
    for (const File& file : alike) values.insert(file.values[run]);
    const std::pair merit{values.size(), *values.begin() - *values.rbegin()};
    if (merit < best) continue;
    best = merit;
    counter = run;
  }
  // Where it repeats, the other numbers tell series apart, as those of channels do.
  std::map<Shape, Files> by_others;
  const bool repeats = best.first < alike.size();
  for (File& file : alike) {
    file.counter = counter;
    Shape others = file.values;
    others[counter] = 0;
    by_others[repeats ? others : Shape{}].push_back(std::move(file));
  }
  for (auto& [others, files] : by_others) {
    std::ranges::stable_sort(files, {}, &File::number);
    series_.push_back(std::move(files));
  }
}

void NumberedFiles::check_rival(const Files& rival, std::size_t chosen) const {
  // A few pictures beside many are previews.
  const std::size_t times_longer = rival.size() <= 3 ? 4 : 10;
  if ((rival.size() == 1 && chosen > 1) || rival.size() * times_longer <= chosen) return;
  const NumberedName names = series_[0][0].pattern();
  refuse_to_read(path_, fmt::format("it has more than one series of slices, such as those of {} and of {}; "
                                    "choose one with a pattern, as in '{}'",
                                    series_[0][0].name, rival[0].name,
                                    (folder_ / (names.before + "*" + names.after)).string()));
}

void NumberedFiles::check_set(const std::vector<fs::path>& files) const {
  std::error_code ignored;
  const bool is_folder = fs::is_directory(path_, ignored);
  std::set<std::string> names;
  for (const fs::path& file : files) {
    const std::string& name = *names.insert(file.filename().string()).first;
    if (is_folder || !has_tiff_extension(file) || matches_pattern(path_.filename().string(), name)) continue;
    refuse_to_read(
        path_,
        fmt::format("these are part of an OME set, which has {} too; name the folder for all of it, or "
                    "the dataset 'pages' for these files alone",
                    name));
  }
  for (Files rival : series_) {
    std::erase_if(rival, [&](const File& file) { return names.contains(file.name); });
    if (!rival.empty()) check_rival(rival, files.size());
  }
}

std::vector<fs::path> NumberedFiles::slices() const {
  const Files& files = series_[0];
  if (series_.size() > 1) check_rival(series_[1], files.size());
  std::vector<fs::path> paths{first()};
  for (std::size_t k = 1; k < files.size(); ++k) {
    const File& last = files[k - 1];
    const Index absent = files[k].number() - last.number() - 1;
    if (absent < 0)
      refuse_to_read(path_, fmt::format("{} and {} have the same number", last.name, files[k].name));
    if (absent > 0) {
      refuse_to_read(path_, fmt::format("there is a gap between {} and {}: {}{} missing", last.name,
                                        files[k].name, last.pattern()(last.number() + 1),
                                        absent > 1 ? fmt::format(" and {} more are", absent - 1) : " is"));
    }
    paths.push_back(folder_ / files[k].name);
  }
  return paths;
}

}  // namespace halocline
