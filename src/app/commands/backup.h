// manx backup, restore and verify.
#pragma once

#include "app/backup/commands.h"
#include "app/commands/options.h"

namespace manx::app {

class BackupCommands {
 public:
  explicit BackupCommands(CLI::App& app)
      : backup_(*app.add_subcommand("backup", "Copy all that a server has stored, while it runs")),
        restore_(*app.add_subcommand("restore", "Make a data folder from a backup")),
        verify_(*app.add_subcommand("verify", "Check a backup or a data folder, and name what is damaged")) {
    AddParsed(backup_, "BACKUP", options_.to, ParsePath, "A new folder")->type_name("DIR")->required();
    backup_.add_option("--url", options_.url, "The server")->type_name("URL")->capture_default_str();
    backup_.add_option("--key", options_.key, "A key with the admin scope")->type_name("SECRET")->envname("MANX_KEY");
    AddParsed(backup_, "--data", options_.data, ParsePath, "A stopped server's data folder, in place of --url")
        ->type_name("DIR")
        ->excludes("--url");
    AddParsed(restore_, "BACKUP", folder_, ParsePath, "What manx backup made")->type_name("DIR")->required();
    AddParsed(restore_, "--data", data_, ParsePath, "A new data folder")->type_name("DIR")->default_str(data_.string());
    AddParsed(verify_, "FOLDER", folder_, ParsePath, "A backup, or a stopped server's data folder")
        ->type_name("DIR")
        ->required();
  }

  [[nodiscard]] bool parsed() const { return backup_.parsed() || restore_.parsed() || verify_.parsed(); }

  [[nodiscard]] Status Obey() const {
    if (backup_.parsed()) return Backup(options_);
    return restore_.parsed() ? Restore(folder_, data_) : Verify(folder_);
  }

 private:
  CLI::App& backup_;
  CLI::App& restore_;
  CLI::App& verify_;
  BackupOptions options_;
  std::filesystem::path folder_;
  std::filesystem::path data_ = "./manx-data";
};

}  // namespace manx::app
