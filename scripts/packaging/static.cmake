# The target `portable`, for scripts/package: the programs again, linked to need nothing but the kernel, and the runner
# to need nothing but XRT and the C and C++ libraries. They use the ordinary build's objects.
add_library(xdna_static_support OBJECT EXCLUDE_FROM_ALL ${CMAKE_CURRENT_LIST_DIR}/static_support.cpp)
target_link_libraries(xdna_static_support PRIVATE PkgConfig::fmt)
target_compile_options(xdna_static_support PRIVATE -w)
set_target_properties(xdna_static_support PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
add_custom_target(portable DEPENDS xdna-trace-preload)

# Appends to `archives` the static libraries of ours that a target links.
function(xdna_collect_archives target)
  get_target_property(libraries ${target} LINK_LIBRARIES)
  foreach(library IN LISTS libraries)
    if(NOT TARGET ${library} OR library IN_LIST archives)
      continue()
    endif()
    get_target_property(type ${library} TYPE)
    get_target_property(is_imported ${library} IMPORTED)
    if(type STREQUAL STATIC_LIBRARY AND NOT is_imported)
      list(APPEND archives ${library})
      xdna_collect_archives(${library})
    endif()
  endforeach()
  set(archives ${archives} PARENT_SCOPE)
endfunction()

function(xdna_portable program)
  set(archives)
  xdna_collect_archives(${program})
  list(TRANSFORM archives REPLACE "(.+)" "$<TARGET_FILE:\\1>")
  set(outside protobuf bpf cap drm dw elf zstd xxhash z lzma bz2 ncurses tinfo)
  list(TRANSFORM outside REPLACE "(.+)" "-l:lib\\1.a")
  set(output ${PROJECT_BINARY_DIR}/portable/${program})
  add_custom_command(
    OUTPUT ${output}
    COMMAND ${CMAKE_COMMAND} -E make_directory ${PROJECT_BINARY_DIR}/portable
    COMMAND ${CMAKE_CXX_COMPILER} -s -Wl,--gc-sections -o ${output} $<TARGET_OBJECTS:${program}>
            $<TARGET_OBJECTS:xdna_static_support> -Wl,--start-group ${archives} ${outside} -Wl,--end-group ${ARGN}
    DEPENDS ${program} xdna_static_support $<TARGET_OBJECTS:xdna_static_support>
    COMMAND_EXPAND_LISTS VERBATIM
    COMMENT "Linking the portable ${program}")
  add_custom_target(portable_${program} DEPENDS ${output})
  add_dependencies(portable portable_${program})
endfunction()

# The linker warns of the user database, which static_support.cpp sees to, and of dlopen, which libdw only tries.
xdna_portable(xdna-trace -static)
xdna_portable(xdna-trace-collector -static)
if(TARGET xdna-trace-runner)
  xdna_portable(xdna-trace-runner ${aiebu_LIBRARY} $<TARGET_FILE:XRT::xrt_coreutil> -Wl,--exclude-libs,ALL)
endif()
