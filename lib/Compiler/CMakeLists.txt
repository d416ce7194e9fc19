# Generated headers repeat this one, so that they stand alone.
set(types_header ${PROJECT_SOURCE_DIR}/include/IndexedUpdate-c/Types.h)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${types_header})
file(READ ${types_header} types)
string(REGEX REPLACE "(// This is C.\n)?// NOLINT[^\n]*\n\n" "" types "${types}")
file(CONFIGURE OUTPUT Types.h.inc CONTENT [[R"types(@types@)types"]] @ONLY)

iu_add_library(IUCompiler
  CodeGenerator.cpp
  Exports.cpp
  Library.cpp
  SourceProgram.cpp
  Stages.cpp
  Upstream.cpp

  LINK_LIBS IUHost IUPipelines)
