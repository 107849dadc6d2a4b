xdna_library(kernels ${CMAKE_CURRENT_SOURCE_DIR} xdna_plan)
