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
xdna_proto(plan_proto plan/plan.proto)
xdna_proto(perfetto_proto report/perfetto.proto)

xdna_library(base base PkgConfig::fmt PkgConfig::libxxhash)
target_include_directories(xdna_base PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(xdna_base PUBLIC XDNA_VERSION="${PROJECT_VERSION}")
xdna_library(formats formats xdna_base PkgConfig::libelf)
xdna_library(array array xdna_formats)
xdna_library(flm flm xdna_array)
xdna_library(plan plan xdna_array plan_proto)
xdna_library(capture capture xdna_base capture_proto PkgConfig::libzstd)
xdna_library(timeline timeline xdna_capture xdna_formats)
xdna_library(record record xdna_timeline xdna_array xdna_probes PkgConfig::libbpf PkgConfig::libdrm PkgConfig::libdw)
xdna_library(daemon daemon xdna_record)
xdna_library(diagnose diagnose xdna_timeline xdna_flm)
xdna_library(report report xdna_diagnose perfetto_proto)
xdna_library(replay replay xdna_report xdna_kernels)
xdna_library(cli cli xdna_daemon xdna_replay)
add_executable(xdna-trace cli/main.cpp)
target_link_libraries(xdna-trace PRIVATE xdna_cli)
install(TARGETS xdna-trace COMPONENT core)

# Plain C, so that it brings no C++ runtime into a program that ships its own.
add_library(xdna-trace-preload MODULE preload/interpose.c preload/platform.c)
target_include_directories(xdna-trace-preload PRIVATE . ${PROJECT_SOURCE_DIR}/bpf)
target_compile_definitions(xdna-trace-preload PRIVATE _GNU_SOURCE)
target_compile_options(xdna-trace-preload PRIVATE -fvisibility=hidden -Wno-unused-parameter)
set_target_properties(xdna-trace-preload PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR} UNITY_BUILD OFF)
add_dependencies(xdna-trace xdna-trace-preload)
install(TARGETS xdna-trace-preload DESTINATION lib/xdna-trace COMPONENT core)

# The unit names the program by its full path, which is known only at install time.
install(CODE "configure_file([[${CMAKE_CURRENT_SOURCE_DIR}/daemon/xdna-trace.service.in]]
                             [[${PROJECT_BINARY_DIR}/xdna-trace.service]] @ONLY)" COMPONENT core)
install(FILES ${PROJECT_BINARY_DIR}/xdna-trace.service DESTINATION lib/systemd/system COMPONENT core)

find_library(aiebu_LIBRARY aiebu HINTS ${XRT_LINK_DIRS})
if(XRT_FOUND AND aiebu_LIBRARY)
  xdna_library(runner runner xdna_plan XRT::xrt_coreutil ${aiebu_LIBRARY} PkgConfig::libdrm)
  add_executable(xdna-trace-runner runner/main.cpp)
  target_link_libraries(xdna-trace-runner PRIVATE xdna_runner)
  install(TARGETS xdna-trace-runner DESTINATION lib/xdna-trace COMPONENT runner)
else()
  message(STATUS "XRT 2.21 or later, with aiebu, not found: `workload` and `replay` will work only with --offline.")
endif()

find_package(Threads REQUIRED)
xdna_library(vnpu vnpu xdna_array Threads::Threads)
add_executable(xdna-vnpu vnpu/main.cpp)
target_link_libraries(xdna-vnpu PRIVATE xdna_vnpu)
