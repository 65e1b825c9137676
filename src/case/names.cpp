#include "case/names.hpp"

#include <fmt/format.h>

#include "frontend/lower.hpp"
#include "ir/limits.hpp"

namespace halocline {

void check_name(const Entry& entry) {
  if (!is_identifier(entry.key())) {
    entry.fail("a name is ASCII letters, digits and underscores, and starts with no digit");
  }
  if (is_reserved(entry.key())) {
    entry.fail(fmt::format("'{}' is a built-in name; {}", entry.key(),
                           entry.key() == "dt" ? "set it under [time]" : "choose another"));
  }
}

void DefinitionChain::follow(const Entry& user, const Token& name, const std::function<void()>& define) {
  if (const auto first = std::ranges::find(chain_, name.text); first != chain_.end()) {
    user.fail_at(name.span, fmt::format("'{0}' is defined through itself: {1} -> {0}", name.text,
                                        joined({first, chain_.end()}, " -> ")));
  }
  if (chain_.size() > limits::definition_chain) {
    user.fail_at(name.span, fmt::format("more than {} names are defined through each other in a row",
                                        limits::definition_chain));
  }
  chain_.push_back(name.text);
  define();
  chain_.pop_back();
}

}  // namespace halocline
