iu_add_library(IUUtils IndexBuilder.cpp Values.cpp LINK_LIBS IUDialect)
