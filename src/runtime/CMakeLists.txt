halocline_layer(runtime
  SOURCES fft.cpp finite_check.cpp halo_exchange.cpp hierarchy.cpp known_gpus.cpp loop_runner.cpp machine.cpp
          network_probe.cpp
          phase_clock.cpp rank_arrays.cpp runner.cpp sample_buffers.cpp stored_tuning.cpp
  USES ir device decomposition schedule kernels)
