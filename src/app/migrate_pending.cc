// Lets the command link until migrate.cc exists. That one then comes first in the library, and this file can go.
#include "app/migrate.h"

namespace manx::app {

[[gnu::weak]] Status Migrate(const MigrateOptions& /*options*/) { return InvalidArgument("migrate is not built in"); }

}  // namespace manx::app
