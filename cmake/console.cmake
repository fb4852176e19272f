# Bundles console/ and the OpenAPI description, for src/app/console.cc to embed.
find_program(MANX_NODE node REQUIRED)
find_program(MANX_NPM npm REQUIRED)

set(console_source ${PROJECT_SOURCE_DIR}/console)
set(console_output ${PROJECT_BINARY_DIR}/console)
set(console_installed ${console_source}/node_modules/.package-lock.json)

add_custom_command(
  OUTPUT ${console_installed}
  COMMAND ${MANX_NPM} ci --ignore-scripts --no-audit --no-fund --loglevel=error
  DEPENDS ${console_source}/package-lock.json
  WORKING_DIRECTORY ${console_source}
  COMMENT "Installing the console's Node packages")

file(GLOB_RECURSE console_inputs CONFIGURE_DEPENDS ${console_source}/src/*)
set(console_files index.html main.js main.css icon.svg openapi.json)
list(TRANSFORM console_files PREPEND ${console_output}/)
add_custom_command(
  OUTPUT ${console_files}
  COMMAND ${MANX_NODE} ${console_source}/build.mjs ${console_output} ${PROJECT_VERSION}
  DEPENDS ${console_installed} ${console_inputs} ${console_source}/build.mjs ${PROJECT_SOURCE_DIR}/docs/openapi.yaml
  COMMENT "Bundling the console")
add_custom_target(console DEPENDS ${console_files})

set_source_files_properties(src/app/console.cc PROPERTIES OBJECT_DEPENDS "${console_files}"
                            COMPILE_DEFINITIONS MANX_CONSOLE="${console_output}")
