set(IU_FUZZ_SECONDS 600 CACHE STRING "How long iu-fuzz runs each fuzzer")
add_custom_target(iu-fuzz)

# add_fuzzer(<Name> <library> <source of lib>...)
# The sources are compiled again, with coverage, and hide those of the library.
function(add_fuzzer name library)
  set(target iu-fuzz-${name})
  list(TRANSFORM ARGN PREPEND ${PROJECT_SOURCE_DIR}/lib/)
  iu_add_executable(${target} ${name}Fuzzer.cpp ${ARGN} LINK_LIBS ${library})
  set_target_properties(${target} PROPERTIES EXCLUDE_FROM_ALL ON)
  # Unlike -fsanitize=fuzzer, this suits the precompiled header.
  target_compile_options(${target} PRIVATE
    -fsanitize-coverage=inline-8bit-counters,pc-table,trace-cmp)
  target_link_options(${target} PRIVATE -fsanitize=fuzzer)

  file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/${name})
  # The terminal makes them take turns, so that none shares its time.
  add_custom_target(${target}-run
    COMMAND ${CMAKE_COMMAND} -E env ${environment} $<TARGET_FILE:${target}>
            -dict=${CMAKE_CURRENT_SOURCE_DIR}/${name}.dict -max_len=4096
            -max_total_time=${IU_FUZZ_SECONDS} -timeout=10 -verbosity=0
            -print_final_stats=1 ${name}
    USES_TERMINAL VERBATIM)
  add_dependencies(iu-fuzz ${target}-run)
endfunction()

add_fuzzer(Literal IUHost Host/HostTensor.cpp Host/Literal.cpp)
add_fuzzer(Npy IUHost Host/HostTensor.cpp Host/Npy.cpp)
add_fuzzer(Subscript IUUtils IR/OpSyntax.cpp IR/Ops.cpp IR/Subscript.cpp
  IR/SubscriptLayout.cpp IR/SubscriptSyntax.cpp Utils/Limits.cpp)
