iu_add_executable(iu-compile iu-compile/iu-compile.cpp LINK_LIBS IUTools)
iu_add_executable(iu-lsp-server iu-lsp-server/iu-lsp-server.cpp LINK_LIBS IUTools)
iu_add_executable(iu-opt iu-opt/iu-opt.cpp LINK_LIBS IUTools)
iu_add_executable(iu-run iu-run/iu-run.cpp LINK_LIBS IUTools)

file(RELATIVE_PATH libraries
  ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
target_compile_definitions(iu-compile PRIVATE
  IU_RUNTIME_FROM_TOOLS="${libraries}/$<TARGET_FILE_NAME:IURuntime>")

add_library(IUPlugin MODULE plugin/Plugin.cpp)
iu_use_mlir(IUPlugin)
target_link_libraries(IUPlugin PRIVATE IUPipelines)
set_target_properties(IUPlugin PROPERTIES
  OUTPUT_NAME IndexedUpdatePlugin PREFIX "" EXPORT_NAME Plugin)

install(TARGETS iu-compile iu-lsp-server iu-opt iu-run IUPlugin
  EXPORT IndexedUpdateTargets LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
# The runtime looks for CUB's library on this path.
set_target_properties(iu-run PROPERTIES
  BUILD_RPATH $ORIGIN/${libraries} INSTALL_RPATH $ORIGIN/${libraries})
