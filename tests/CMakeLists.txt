xdna_library(test_support support xdna_replay Catch2::Catch2)
target_include_directories(xdna_test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(xdna_test_support PUBLIC SOURCE_DIR="${PROJECT_SOURCE_DIR}" BUILD_DIR="${PROJECT_BINARY_DIR}")

function(xdna_tests name)
  file(GLOB sources CONFIGURE_DEPENDS ${ARGN})
  add_executable(${name} ${sources})
  target_link_libraries(${name} PRIVATE xdna_test_support Catch2::Catch2WithMain)
  # Optimising Catch2's macros would be most of the build.
  target_compile_options(${name} PRIVATE -O0)
  add_dependencies(${name} xdna-trace)
endfunction()

xdna_tests(xdna-tests unit/*_test.cpp outside/*_test.cpp)
target_link_libraries(xdna-tests PRIVATE xdna_vnpu)
add_test(NAME unit COMMAND xdna-tests)

# These run in the lab's guest: see scripts/test.
find_path(amdxdna_header drm/amdxdna_accel.h)
if(XRT_FOUND AND amdxdna_header)
  xdna_tests(xdna-lab-tests lab/*_test.cpp lab/lab.cpp)
  add_executable(raw-client lab/raw_client.cpp)
  target_link_libraries(raw-client PRIVATE xdna_base)
  add_executable(chat-client lab/chat_client.cpp)
  target_link_libraries(chat-client PRIVATE xdna_kernels XRT::xrt_coreutil)

  set(play ${PROJECT_SOURCE_DIR}/../shared/lab-recipe/play.cpp)
  if(EXISTS ${play})
    add_executable(play ${play})
    target_compile_options(play PRIVATE -w -O0)
    target_link_libraries(play PRIVATE XRT::xrt_coreutil uuid aiebu)
    set_target_properties(play PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  endif()
endif()
