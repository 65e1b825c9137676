halocline_layer(slurm SOURCES job_script.cpp site_profile.cpp USES core case)
