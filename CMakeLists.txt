cmake_minimum_required(VERSION 3.25)
project(manx VERSION 0.1.0 LANGUAGES CXX)

include(cmake/toolchain.cmake)
include(cmake/dependencies.cmake)
include(cmake/folders.cmake)

# Imports point one way: a folder may use only the folders that it names here.
manx_folder(base USES fmt::fmt tl::expected Threads::Threads simdjson::simdjson yaml-cpp cctz PkgConfig::hwy)
manx_folder(net USES manx_base Boost::headers ZLIB::ZLIB CURL::libcurl OpenSSL::SSL PkgConfig::nghttp2
                     PkgConfig::protobuf)
manx_folder(storage USES manx_base PkgConfig::rocksdb)
manx_folder(kafka USES manx_base PkgConfig::rdkafka)
manx_folder(cql USES manx_net OpenSSL::SSL)
manx_folder(postgres HEADERS ${pq_INCLUDE_DIRS} USES manx_base PkgConfig::pq)
manx_folder(cluster USES manx_cql manx_kafka manx_postgres)
manx_folder(events USES manx_net ICU::uc ZLIB::ZLIB)
manx_folder(expr USES manx_base PkgConfig::hwy)
manx_folder(rank USES manx_cluster manx_expr manx_net)
manx_folder(features USES manx_cluster manx_events manx_expr manx_net manx_storage)
manx_folder(experiments USES manx_cluster manx_events manx_expr manx_net manx_storage PkgConfig::cares
                             PkgConfig::pcre2)
manx_folder(access USES manx_net manx_postgres manx_storage)
manx_folder(search USES manx_net manx_storage ICU::uc PkgConfig::hwy PkgConfig::zstd)
# Only the encoder links the decoders of users' files.
manx_folder(media_common FROM media/common media/spec USES manx_net nlohmann_json::nlohmann_json)
manx_folder(encoder FROM media/encoder USES manx_media_common PkgConfig::codecs)
manx_folder(media WITHOUT common spec encoder USES manx_events manx_media_common manx_postgres manx_storage
                                                   PkgConfig::pcre2 pugixml::pugixml)
manx_folder(load USES manx_events manx_net OpenSSL::SSL)
manx_folder(feeds USES manx_experiments manx_features manx_rank manx_search)
include(cmake/console.cmake)
manx_folder(app USES manx_access manx_feeds manx_load manx_media)
add_dependencies(manx_app console)
add_dependencies(app_apart console)

add_executable(manx src/app/main.cc)
target_link_libraries(manx PRIVATE manx_app manx_allocator)

add_executable(manx-encoder src/media/encoder/main.cc)
target_link_libraries(manx-encoder PRIVATE manx_encoder)
target_link_options(manx-encoder PRIVATE LINKER:--as-needed)
add_dependencies(manx manx-encoder)

include(cmake/package.cmake)
add_subdirectory(bench EXCLUDE_FROM_ALL)
add_subdirectory(tests/fuzz EXCLUDE_FROM_ALL)

# For tests/test_faults.py.
add_library(faulty_disk MODULE EXCLUDE_FROM_ALL tests/faulty_disk.cc)
target_compile_options(faulty_disk PRIVATE -O1 -g0)

# For ./run lint.
add_library(tidy_scope MODULE EXCLUDE_FROM_ALL scripts/tidy_scope.cc)
target_include_directories(tidy_scope SYSTEM PRIVATE /usr/lib/llvm-19/include)
target_compile_options(tidy_scope PRIVATE -O0 -g0)
