iu_add_library(IUCAPI SHARED Module.cpp)
target_link_libraries(IUCAPI PRIVATE IUExecution)
set_target_properties(IUCAPI PROPERTIES OUTPUT_NAME IndexedUpdateC SOVERSION 0)
# The runtime's threads never end, so the library must not be unloaded.
target_link_options(IUCAPI PRIVATE LINKER:-z,nodelete)
iu_export_symbols(IUCAPI "iuModule*" "iuSet*")
