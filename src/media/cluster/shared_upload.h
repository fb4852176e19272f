#pragma once

#include "media/cluster/piece_writer.h"
#include "media/engine/resumable_upload.h"

namespace manx::media {

class SharedAssembly;

// A tus upload into the depot. The node that writes holds a lease on its row. A later request on another node asks for
// the row, and the writer then saves what it has and refuses its own request. One that does not answer is passed over,
// and can save nothing more.
class SharedUpload final : public ResumableUpload {
 public:
  SharedUpload(Backends& backends, SharedAssembly& assembly, const TusUpload& saved);

  [[nodiscard]] bool HasWriter() const override;

 private:
  Outcome<> Acquire(TusUpload& saved) override;
  void Release() override;
  [[nodiscard]] std::uint64_t Received() const override { return writer_->size(); }
  Status Write(std::string_view bytes) override;
  [[nodiscard]] bool IsSaveDue(const TusUpload& /*saved*/) const override { return writer_->has_pending(); }
  Outcome<> Persist(const TusUpload& saved, const TusUpload& next) override;
  Status Mark() override { return {}; }
  Status Rewind() override;
  Outcome<> Erase() override;

  // Gives the fingerprint of the saved bytes.
  Result<std::string> TakeRow(const std::string& token);
  Outcome<> CheckHeld(postgres::Connection& connection) const;
  [[nodiscard]] Depot::Name Pending() const;
  void StartWriter();

  Backends& backends_;
  SharedAssembly& owner_;
  const std::string id_;
  std::shared_ptr<Lease> lease_;
  Fingerprint saved_bytes_;
  std::unique_ptr<PieceWriter> writer_;
};

}  // namespace manx::media
