#include "app/export.h"

#include <cerrno>
#include <cstdio>
#include <string>
#include <system_error>

#include "app/config.h"
#include "base/text.h"
#include "features/api/feast_definitions.h"
#include "features/cluster/flink/script.h"

namespace manx::app {
namespace {

Status Print(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0) {
    return Fail(ErrorCode::kIo, "cannot write the definitions: {}", std::generic_category().message(errno));
  }
  return {};
}

}  // namespace

Status ExportFeast(const std::filesystem::path& config, std::string_view url) {
  MANX_ASSIGN(const Config file, LoadConfig(config));
  MANX_ASSIGN(const features::StoreConfig store, features::StoreConfig::Parse(file.root));
  if (store.views.empty()) return InvalidArgument("{} has no views to export", config.string());

  // Feast's client needs a scheme, and adds its paths after a slash of its own.
  std::string server = url.find("://") == std::string_view::npos ? "http://" : "";
  server += url;
  while (server.ends_with('/')) server.pop_back();
  if (server.ends_with("/features") && !server.ends_with("//features")) server.resize(server.rfind('/'));
  if (!server.starts_with("http://") && !server.starts_with("https://")) {
    return InvalidArgument("--url is the server's address, such as http://127.0.0.1:7700, not {}", Quote(url));
  }

  return Print(features::WriteFeastDefinitions(store, server));
}

Status ExportFlinkSql(const std::filesystem::path& config, std::span<const std::string> views) {
  MANX_ASSIGN(const Config file, LoadConfig(config));
  MANX_ASSIGN(const features::StoreConfig store, features::StoreConfig::Parse(file.root));
  MANX_ASSIGN(const auto script, features::flink::WriteScript(store, file.cluster, views));
  for (const std::string& warning : script.warnings) fmt::print(stderr, "manx: {}\n", warning);
  return Print(script.sql);
}

}  // namespace manx::app
