halocline_layer(runtime
  SOURCES backends.cpp cores.cpp finite_check.cpp halo_exchange.cpp known_gpus.cpp loop_runner.cpp machine.cpp
          network_probe.cpp phase_clock.cpp rank_arrays.cpp rank_memory.cpp runner.cpp sample_buffers.cpp
          stored_tuning.cpp
          multigrid/contraction.cpp multigrid/graph_cycle.cpp multigrid/graph_levels.cpp multigrid/hierarchy.cpp
          multigrid/level_commands.cpp multigrid/node_directory.cpp multigrid/tiled_graph.cpp
  USES ir device decomposition schedule kernels)
