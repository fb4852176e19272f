// What the media routes share.
#pragma once

#include <functional>

#include "media/engine/engine.h"
#include "net/http.h"

namespace manx::media {

// A request's text fields, from its query or its body.
struct Form {
  static constexpr std::size_t kBytesMax = 1 << 20;

  // For a body that has come whole and holds no file.
  static Outcome<Form> Of(const net::Request& request, std::string_view body);

  // A name that comes again makes a list.
  Outcome<> Add(const std::string& name, std::string value);
  // Removes the field, and gives its last value.
  std::string Take(const std::string& name);

  Json fields = Json::object();
  std::size_t bytes = 0;
};

// A request whose credentials and params have been read.
struct Call {
  const net::Request& request;
  Caller caller;
  Json params;
};

net::Response JsonResponse(const Json& body, int status = 200);
net::Response FaultResponse(const Fault& fault, std::string_view client = "");

struct Desk {
  using Handler = std::function<Outcome<net::Response>(const net::Request&)>;

  [[nodiscard]] const Config& config() const { return engine.workshop().config; }
  [[nodiscard]] Viewer ViewerOf(const net::Request& request) const;

  // Runs `work` on the pool, and answers with its failure if it has one. Otherwise answering is up to `work`.
  void Later(const net::ExchangePtr& exchange, std::function<Outcome<>()> work) const;

  // A route that needs no credential, because its URL is a secret. `handler` runs on the pool.
  void AddOpen(std::string method, std::string pattern, Handler handler) const;
  // A route for accounts, and for keys with `scope`. `known` are the params that it takes. `handler` runs on the pool.
  void AddSigned(std::string method, std::string pattern, net::Scope scope, std::vector<std::string> known,
                 std::function<Outcome<>(const net::ExchangePtr&, const Call&)> handler) const;
  void AddSigned(std::string method, std::string pattern, net::Scope scope, std::vector<std::string> known,
                 std::function<Outcome<Json>(const Call&)> handler) const;

  // Whether the gate should leave the request to be judged here.
  [[nodiscard]] bool BearsOwnCredential(const net::Request& request) const;

  Engine& engine;
  WorkPool& pool;
  net::Router* router = nullptr;  // Only while routes are added.
};

// Each of these adds one family of routes. `desk` must outlive the server.
void AddCreateRoutes(const Desk& desk);
void AddAssemblyRoutes(const Desk& desk);
void AddTusRoutes(const Desk& desk);
void AddShelfRoutes(const Desk& desk);
void AddFileRoutes(const Desk& desk);
void AddTokenRoute(const Desk& desk);

}  // namespace manx::media
