xdna_library(kernels ${CMAKE_CURRENT_SOURCE_DIR} xdna_array)
target_include_directories(xdna_kernels PUBLIC ${PROJECT_SOURCE_DIR})
