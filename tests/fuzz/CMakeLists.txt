# The fuzz targets, once for libFuzzer and once for replaying their corpus as a test.

file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_library(fuzz_apart OBJECT ${sources})
list(FILTER sources EXCLUDE REGEX "_main\\.cc$")
manx_join(joined "" ${sources})
add_library(fuzz_targets STATIC ${joined})
target_compile_options(fuzz_targets PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
foreach(target fuzz_targets fuzz_apart)
  target_compile_options(${target} PRIVATE -Og)
  target_include_directories(${target} PUBLIC ${PROJECT_SOURCE_DIR}/tests)
  target_link_libraries(${target} PUBLIC manx_access manx_feeds manx_load manx_media GTest::gmock protobuf)
endforeach()

add_executable(fuzz_replay replay_main.cc)
target_link_libraries(fuzz_replay PRIVATE fuzz_targets)
add_test(NAME fuzz_corpus COMMAND fuzz_replay ${CMAKE_CURRENT_SOURCE_DIR}/corpus)
add_dependencies(unit_tests fuzz_replay)

if(MANX_SANITIZE MATCHES "fuzzer-no-link")
  add_executable(fuzzer fuzzer_main.cc)
  # The branches of the mutator are not coverage.
  target_compile_options(fuzzer PRIVATE -fno-sanitize=fuzzer-no-link)
  target_link_libraries(fuzzer PRIVATE fuzz_targets)
  target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
endif()
