#include "arguments.hpp"
#include "core/error.hpp"

namespace halocline::python {
namespace {

const char* class_for(ExitStatus status) {
  if (status == ExitStatus::BadInput) return "InputError";
  return status == ExitStatus::NonFinite ? "NonFiniteError" : "RunError";
}

void set_python_error(const Error& error) {
  const nb::object type = nb::module_::import_("halocline._errors").attr(class_for(error.status()));
  PyErr_SetObject(type.ptr(), text_of(error.what()).ptr());
}

}  // namespace

void translate_errors() {
  nb::register_exception_translator([](const std::exception_ptr& thrown, void* /*payload*/) {
    try {
      std::rethrow_exception(thrown);
    } catch (const std::exception& exception) {
      set_python_error(as_error(exception));
    }
  });
}

}  // namespace halocline::python
