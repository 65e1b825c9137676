halocline_layer(slurm COLD SOURCES job_request.cpp job_script.cpp site_profile.cpp USES ir case decomposition)
