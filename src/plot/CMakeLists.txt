halocline_layer(plot
  SOURCES array_panels.cpp bins.cpp coordinates.cpp gather.cpp limits.cpp panel.cpp percentile.cpp plot.cpp
          probe.cpp table_panels.cpp
  USES draw formats results)
