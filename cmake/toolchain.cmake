set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

add_compile_options(-Wall -Wextra -Wno-missing-field-initializers)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  # g++ 12 warns falsely about overlapping copies inside std::string.
  add_compile_options(-Wno-restrict)
endif()

find_program(MANX_CCACHE ccache)
if(MANX_CCACHE)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CMAKE_COMMAND} -E env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} CCACHE_NOHASHDIR=1
                                  ${MANX_CCACHE})
endif()

find_program(MANX_MOLD mold)
if(MANX_MOLD)
  add_link_options(-fuse-ld=mold)
endif()

set(MANX_SANITIZE "" CACHE STRING "Sanitizers to build with, as -fsanitize takes them")
if(MANX_SANITIZE)
  add_compile_options(-fsanitize=${MANX_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_compile_definitions(MANX_SANITIZED)
  add_link_options(-fsanitize=${MANX_SANITIZE})
endif()
