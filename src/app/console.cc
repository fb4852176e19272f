#include "app/console.h"

#include <array>
#include <string>
#include <string_view>

#include "base/hash.h"

// Defines `symbol` as the text of one of the files that console/build.mjs writes.
// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a declaration's name.
#define MANX_EMBED(symbol, file)                                                                         \
  asm(".pushsection .rodata\n" #symbol ": .incbin \"" MANX_CONSOLE "/" file "\"\n.byte 0\n.popsection"); \
  extern "C" [[gnu::visibility("hidden")]] const char symbol[]
// NOLINTEND(bugprone-macro-parentheses)

MANX_EMBED(manx_console_page, "index.html");
MANX_EMBED(manx_console_script, "main.js");
MANX_EMBED(manx_console_style, "main.css");
MANX_EMBED(manx_console_icon, "icon.svg");
MANX_EMBED(manx_openapi, "openapi.json");

namespace manx::app {
namespace {

struct Asset {
  const char* path;
  std::string_view type;
  std::string_view content;
};

// The browser itself then refuses any outside request, and any script that is not ours.
constexpr const char* kPolicy =
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; media-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'";

}  // namespace

void AddConsoleRoutes(net::Router& router) {
  const std::array assets{Asset{"/", "text/html; charset=utf-8", manx_console_page},
                          Asset{"/console/main.js", "text/javascript; charset=utf-8", manx_console_script},
                          Asset{"/console/main.css", "text/css; charset=utf-8", manx_console_style},
                          Asset{"/console/icon.svg", "image/svg+xml", manx_console_icon},
                          Asset{"/openapi.json", "application/json", manx_openapi}};
  for (const Asset& asset : assets) {
    const auto serve = [asset,
                        etag = fmt::format("\"{:x}\"", HashBytes(asset.content))](const net::ExchangePtr& exchange) {
      const bool is_known = exchange->request().Header("If-None-Match").find(etag) != std::string_view::npos;
      exchange->Reply({.status = is_known ? 304 : 200,
                       .content_type = asset.type,
                       .body = Buffer(is_known ? "" : asset.content),
                       .headers = {{"ETag", etag},
                                   {"Cache-Control", "no-cache"},
                                   {"Content-Security-Policy", kPolicy},
                                   {"X-Content-Type-Options", "nosniff"},
                                   {"Referrer-Policy", "no-referrer"}}});
    };
    router.Add({"GET", asset.path, net::Scope::kOpen, serve});
  }
}

}  // namespace manx::app
