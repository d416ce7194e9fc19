iu_add_executable(iu-opt iu-opt/iu-opt.cpp LINK_LIBS IUPipelines)
iu_add_executable(iu-run iu-run/iu-run.cpp LINK_LIBS IUExecution)
