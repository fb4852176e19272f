#pragma once

#include "media/engine/assembly.h"
#include "media/files/incoming_file.h"
#include "media/jobs/timer.h"
#include "media/store/list_window.h"

namespace manx::media {

// All Assemblies, running and ended, and their files: on one machine in LocalEngine, and on many in SharedEngine. It
// knows nothing of HTTP. Safe to call from any thread but an event loop.
class Engine {
 public:
  // An id, and a place in which a form's files can wait for their Assembly. Both go with it unless that starts.
  // Whoever reads the form keeps it until the form has ended.
  class Claim {
   public:
    explicit Claim(std::string claimed_id) : id(std::move(claimed_id)), key(KeyOfAssembly(id)) {}
    Claim(const Claim&) = delete;
    Claim& operator=(const Claim&) = delete;
    virtual ~Claim() = default;

    virtual std::unique_ptr<Intake> NewFile() = 0;
    // Makes a file of another Assembly this one's too. kNotFound when it has expired.
    virtual Status Adopt(const std::string& other_key, const std::string& blob) = 0;
    virtual Outcome<std::shared_ptr<Assembly>> Start(Instructions instructions, const Assembly::Opening& opening) = 0;

    const std::string id;
    const std::string key;
  };

  struct Page {
    std::vector<std::string> items;  // The newest first.
    std::size_t count = 0;           // Of all pages.
  };

  using Notified = std::function<void(const Outcome<>& first_attempt)>;

  virtual ~Engine() = default;

  // Goes on with what an earlier run left unfinished.
  virtual Status Open() = 0;
  // Running Assemblies stay in their journals.
  virtual void Stop() = 0;

  // An empty `id` draws one.
  Outcome<std::unique_ptr<Claim>> ClaimId(std::string id);
  // Starts a new Assembly on the uploads of `parent`, with `changes` over its params.
  Outcome<std::shared_ptr<Assembly>> Replay(const Record& parent, const Json& changes, const Caller& caller);
  // Adds a delivery, to `url` or else to the Assembly's own. `done` may be null.
  Outcome<> ReplayNotification(const Record& record, const std::string& id, std::string url, Notified done);

  // Null when it is not running.
  virtual Outcome<std::shared_ptr<Assembly>> Running(const std::string& key) = 0;
  virtual Outcome<Record> RecordOf(const std::string& key) = 0;
  // `account` may be empty, and `type` "all".
  virtual Result<Page> List(const std::string& account, const std::string& type, const ListWindow& window) = 0;

  // `folder` is an Assembly's key, or kStoredFolder. Both fail with kNotFound when there is no such file.
  virtual Result<std::unique_ptr<storage::File>> OpenFile(const std::string& folder, const std::string& name) = 0;
  virtual Status RemoveStored(const std::string& name) = 0;

  [[nodiscard]] Workshop& workshop() const { return workshop_; }
  Timer& timer() { return timer_; }

  // What both kinds of engine say and count alike.
  static Refusal IdIsTaken();
  static Refusal NonceIsUsed();
  static Refusal NoSuchAssembly();
  [[nodiscard]] Refusal TooManyRunning() const;
  [[nodiscard]] Fault Expired() const;
  [[nodiscard]] Duration UpkeepPause() const;
  void CountEnd(const Record& record) const;
  [[nodiscard]] Gauge& running_count() const { return running_count_; }

 protected:
  explicit Engine(Workshop& workshop);

  // `id` is valid.
  virtual Outcome<std::unique_ptr<Claim>> NewClaim(std::string id) = 0;
  // Makes an ended Assembly owe this too.
  virtual Status Owe(const std::string& key, const Delivery& delivery, Notified done) = 0;

 private:
  Workshop& workshop_;
  Timer timer_;
  Gauge& running_count_;
};

}  // namespace manx::media
