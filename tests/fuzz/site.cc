#include "fuzz/site.h"

#include "fuzz/support.h"

namespace manx::fuzz {
namespace {

net::Router SomeRoutes() {
  const auto ignore = [](const net::ExchangePtr&) {};
  net::Router router;
  router.Add({"POST", "/events/{stream}", net::Scope::kWrite, ignore});
  router.Add({"GET", "/files/{folder}/{name...}", net::Scope::kOpen, ignore});
  router.Add({"GET", "/search/{index}/_search", net::Scope::kRead, ignore, {}, 0, {}, true});
  return router;
}

struct ReadySite {
  explicit ReadySite(std::string_view config)
      : site({.gate = Must(net::Gate::Parse(Yaml(config)))}, SomeRoutes(),
             {{"/feast.serving.ServingService/GetOnlineFeatures", net::Scope::kRead}}, metrics) {
    site.ready = true;
  }

  Metrics metrics;
  net::Site site;
};

}  // namespace

net::Site& SiteWith(bool keys) {
  static ReadySite open("cors_origins: ['https://app.example']");
  static ReadySite closed("keys: {app: {secret: sesame, scopes: [read, write]}}\njwt: {secret: open}");
  return keys ? closed.site : open.site;
}

}  // namespace manx::fuzz
