# One library a folder. Dependencies go one way: down this file.
set(generated ${CMAKE_CURRENT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated})

function(xdna_library name folder)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  add_library(xdna_${name} STATIC ${sources})
  target_link_libraries(xdna_${name} PUBLIC ${ARGN})
endfunction()

function(xdna_proto name proto)
  string(REPLACE .proto .pb stem ${generated}/${proto})
  add_custom_command(
    OUTPUT ${stem}.cc ${stem}.h
    COMMAND ${protoc_PATH} --experimental_allow_proto3_optional -I${CMAKE_CURRENT_SOURCE_DIR} --cpp_out=${generated} ${proto}
    DEPENDS ${proto})
  add_library(${name} STATIC ${stem}.cc)
  target_compile_options(${name} PRIVATE -w)
  target_include_directories(${name} SYSTEM PUBLIC ${generated})
  target_link_libraries(${name} PUBLIC PkgConfig::protobuf)
endfunction()

xdna_proto(capture_proto capture/capture.proto)
xdna_proto(perfetto_proto report/perfetto.proto)

xdna_library(base base PkgConfig::fmt PkgConfig::libxxhash)
target_include_directories(xdna_base PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(xdna_base PUBLIC XDNA_VERSION="${PROJECT_VERSION}")
xdna_library(formats formats xdna_base PkgConfig::libelf)
xdna_library(array array xdna_formats)
xdna_library(flm flm xdna_array)
xdna_library(capture capture xdna_base capture_proto PkgConfig::libzstd)
xdna_library(timeline timeline xdna_capture xdna_formats)
xdna_library(record record xdna_timeline xdna_probes PkgConfig::libbpf PkgConfig::libdrm)
xdna_library(diagnose diagnose xdna_timeline xdna_flm)
xdna_library(report report xdna_diagnose perfetto_proto)
xdna_library(cli cli xdna_record xdna_report xdna_kernels)
add_executable(xdna-trace cli/main.cpp)
target_link_libraries(xdna-trace PRIVATE xdna_cli)

if(XRT_FOUND)
  xdna_library(runner runner xdna_kernels XRT::xrt_coreutil)
  add_executable(xdna-trace-runner runner/main.cpp)
  target_link_libraries(xdna-trace-runner PRIVATE xdna_runner)
else()
  message(STATUS "XRT 2.21 or later not found: xdna-trace-runner is left out, so `workload` can only --emit.")
endif()

find_package(Threads REQUIRED)
xdna_library(vnpu vnpu xdna_array Threads::Threads)
add_executable(xdna-vnpu vnpu/main.cpp)
target_link_libraries(xdna-vnpu PRIVATE xdna_vnpu)
