#include "solver/open_case.hpp"

#include "solver/case_readers.hpp"

namespace halocline {

std::string shared_case_text(const Communicator& communicator, const fs::path& path) {
  std::string text;
  communicator.on_root([&] { text = read_case_file(path); });
  communicator.broadcast(text);
  return text;
}

Case open_case(const Communicator& communicator, const fs::path& path, const Names& overrides,
               const TransformObserver& on_transform) {
  return open_case(communicator, {.path = path,
                                  .text = shared_case_text(communicator, path),
                                  .overrides = overrides,
                                  .on_transform = on_transform});
}

Case open_case(const Communicator& communicator, const GivenCase& given) {
  Case problem;
  GivenCase own = given;
  own.analyses_stability = given.analyses_stability && communicator.is_root();
  communicator.agree([&] { problem = load_case(own, case_readers(own.arrays)); });
  return problem;
}

}  // namespace halocline
