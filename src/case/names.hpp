// Checks on the names that a case defines.
#pragma once

#include "case/entry.hpp"

namespace halocline {

/// Refuses a key that cannot name a parameter or a field.
void check_name(const Entry& entry);

/// Keeps track of names that are being defined through each other, to refuse circles and absurd chains.
class DefinitionChain {
 public:
  /// Runs `define` for a name that the text of `user` mentions.
  void follow(const Entry& user, const Token& name, const std::function<void()>& define);
  void begin(const std::string& name) { chain_ = {name}; }

 private:
  Names chain_;
};

}  // namespace halocline
