#pragma once

#include "api/named_arrays.hpp"
#include "halocline/halocline.hpp"

namespace halocline {

/// The fields whose memory a caller has, and may write to between any two calls.
///
/// Buffers take turns during steps. Afterwards such a field is moved back into the buffer that the caller
/// knows, which is the one that it was in before them.
class OpenViews {
 public:
  /// It is not collective.
  FieldView open(const NamedArray& array, const Program& program, Simulation& simulation,
                 const Machine& machine);

  /// Waits for what the caller has queued on this rank's GPU, if that could use a view.
  void await_caller(const Machine& machine) const;

  /// Collective: takes note of what any rank may have written since the last call. Returns those arrays.
  std::vector<NamedArray> take_writes(const std::vector<NamedArray>& arrays, Simulation& simulation,
                                      const Machine& machine);
  /// Whether this rank's caller still has a view.
  [[nodiscard]] bool is_any_held() const;

 private:
  /// By name. One that has gone stays here until its last writes have been taken.
  std::map<std::string, std::weak_ptr<void>> keepers_;
};

}  // namespace halocline
