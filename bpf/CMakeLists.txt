# Compiles the probes and embeds them in a skeleton header.
set(object ${CMAKE_CURRENT_BINARY_DIR}/probes.bpf.o)
set(skeleton ${CMAKE_CURRENT_BINARY_DIR}/skeleton/probes.skel.h)
file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/skeleton)
list(TRANSFORM libbpf_INCLUDE_DIRS PREPEND -I OUTPUT_VARIABLE libbpf_includes)

add_custom_command(
  OUTPUT ${skeleton}
  COMMAND ${clang_PATH} -target bpf -mcpu=v3 -O2 -g -Wall $<$<BOOL:${CMAKE_COMPILE_WARNING_AS_ERROR}>:-Werror>
          -I${PROJECT_SOURCE_DIR}/src ${libbpf_includes} -idirafter /usr/include/${CMAKE_LIBRARY_ARCHITECTURE}
          -MD -MF ${object}.d -MT ${skeleton} -c ${CMAKE_CURRENT_SOURCE_DIR}/probes.bpf.c -o ${object}
  COMMAND ${bpftool_PATH} gen object ${object}.linked ${object}
  COMMAND ${bpftool_PATH} gen skeleton ${object}.linked name probes_bpf > ${skeleton}
  DEPENDS probes.bpf.c
  DEPFILE ${object}.d
  COMMAND_EXPAND_LISTS
  COMMENT "Building the eBPF probes")
add_custom_target(probes_skeleton DEPENDS ${skeleton})

add_library(xdna_probes INTERFACE)
add_dependencies(xdna_probes probes_skeleton)
target_include_directories(xdna_probes INTERFACE ${CMAKE_CURRENT_SOURCE_DIR})
target_include_directories(xdna_probes SYSTEM INTERFACE ${CMAKE_CURRENT_BINARY_DIR}/skeleton)
