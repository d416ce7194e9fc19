iu_add_library(IUUtils IndexBuilder.cpp LINK_LIBS IUDialect)
