#include "callbacks.hpp"

namespace halocline::python {

void Callbacks::call(const std::function<void()>& action) {
  if (has_raised()) return;
  const nb::gil_scoped_acquire gil;
  try {
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
    action();
  } catch (const std::exception&) {
    raised_ = std::current_exception();
  }
}

void Callbacks::call_now_and_then(const std::function<void()>& action) {
  constexpr double moment = 0.05;
  if (since_call_.seconds() < moment) return;
  call(action);
  since_call_.lap();
}

void Callbacks::during(const std::function<void()>& work) {
  {
    const nb::gil_scoped_release no_gil;
    work();
  }
  if (has_raised()) std::rethrow_exception(raised_);
}

nb::tuple tuple_of(const Progress& progress) {
  return nb::make_tuple(progress.first_step, progress.step, progress.last_step, progress.seconds,
                        progress.gcells_per_second, progress.first_time, progress.time, progress.end);
}

}  // namespace halocline::python
