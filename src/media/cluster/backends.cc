#include "media/cluster/backends.h"

#include "media/cluster/shared_keys.h"
#include "media/cluster/shared_shelf.h"
#include "media/cluster/tables.h"

namespace manx::media {

Backends::Backends(Workshop& home, postgres::Database& shared)
    : workshop(home),
      database(shared),
      bucket(home),
      depot(home.files, shared, bucket),
      leases(shared, home.config.lease, home.metrics),
      queue(shared, leases),
      // Apart, so that neither kind of work can starve the other.
      upload_room(home.config.scratch_max / 4, home.metrics, "uploads"),
      job_room(home.config.scratch_max - upload_room.bytes_max(), home.metrics, "jobs") {
  database.Declare(Tables());
  workshop.vault.OpenLater([this] { return FetchSharedKeys(database, bucket, workshop.config.encryption_key); });
  workshop.templates = std::make_unique<SharedShelf>(database, "templates", workshop.vault);
  workshop.credentials = std::make_unique<SharedShelf>(database, "credentials", workshop.vault);
}

}  // namespace manx::media
