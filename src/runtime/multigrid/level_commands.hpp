#pragma once

#include "runtime/halo_exchange.hpp"

namespace halocline {

/// The weights of the Jacobi sweeps before a level's correction, which come again after it.
std::vector<float> sweep_weights(std::size_t level, bool is_symmetric);

std::vector<HaloRequest> level_requests(const Layout& layout, const HaloPlan& plan,
                                        const std::vector<float*>& arrays);

/// Adds multigrid jobs and transfers to a list. The jobs between two transfers become one command.
class LevelCommands {
 public:
  LevelCommands(Backend& backend, HaloExchange& exchange, CommandList& commands)
      : backend_(backend), exchange_(exchange), commands_(commands) {}

  void add(const multigrid::Job& job);
  void transfer(const Layout& layout, const HaloPlan& plan, const std::vector<float*>& arrays);
  void end_jobs();

 private:
  Backend& backend_;
  HaloExchange& exchange_;
  CommandList& commands_;
  std::vector<multigrid::Job> jobs_;
};

}  // namespace halocline
