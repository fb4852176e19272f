#pragma once

#include "media/store/shelf.h"
#include "postgres/database.h"

namespace manx::media {

// A shelf in PostgreSQL. Each call asks the database, so a change holds on every node once it is acknowledged.
class SharedShelf final : public Shelf {
 public:
  SharedShelf(postgres::Database& database, std::string name, const Vault& vault)
      : database_(database), name_(std::move(name)), vault_(vault) {}

  [[nodiscard]] Result<Json> Find(const std::string& account, const std::string& id_or_name) const override;
  [[nodiscard]] Result<std::vector<Json>> List(const std::string& account) const override;
  Status Put(const Json& entry) override;
  Status Remove(const std::string& id) override;

 private:
  postgres::Database& database_;
  const std::string name_;
  const Vault& vault_;
};

}  // namespace manx::media
