#pragma once

#include <exception>

#include "arguments.hpp"
#include "support/stopwatch.hpp"

namespace halocline::python {

/// Calls into Python from a stretch of work that has released the GIL.
///
/// An exception must not unwind through the library on one rank alone. So the first, such as a
/// KeyboardInterrupt, is kept until the ranks have stopped together.
class Callbacks {
 public:
  /// Runs `action` with the GIL, and Python's signal handlers before it.
  void call(const std::function<void()>& action);
  /// The same, unless the last such call was a moment ago. Another thread may keep the GIL for milliseconds.
  void call_now_and_then(const std::function<void()>& action);
  [[nodiscard]] bool has_raised() const { return raised_ != nullptr; }

  /// Runs `work` without the GIL, and then throws what was kept.
  void during(const std::function<void()>& work);

 private:
  std::exception_ptr raised_;
  Stopwatch since_call_;
};

/// The fields of `halocline.Progress`.
nb::tuple tuple_of(const Progress& progress);

}  // namespace halocline::python
