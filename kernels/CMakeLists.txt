xdna_library(kernels ${CMAKE_CURRENT_SOURCE_DIR} xdna_plan)
target_include_directories(xdna_kernels PUBLIC ${PROJECT_SOURCE_DIR})
