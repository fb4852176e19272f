// An index in OpenSearch, as it was defined under one token. Its changes follow it to later tokens.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "search/index/directory.h"
#include "search/index/index.h"
#include "search/opensearch/client.h"
#include "search/opensearch/definitions.h"

namespace manx::search::opensearch {

class RemoteCatalog;

inline constexpr Fault kBroken{ErrorCode::kUnavailable, "index_unreadable_exception"};

// Fails unless every node of OpenSearch has confirmed a change.
Status CheckAcknowledged(const Setting& reply);

class RemoteIndex final : public Index {
 public:
  // Of a broken index: one whose definition Manx cannot read. It keeps its names, has no fields, and can be deleted.
  struct Flaw {
    std::string reason;
    bool is_protected;
  };

  RemoteIndex(RemoteCatalog& catalog, IndexIdentity identity, std::string token, const Definition& definition,
              std::uint64_t digest = 0, std::optional<Flaw> flaw = {});
  // From its entry in the reply to GET /{index}?flat_settings. Returns `known`, which may be null, if that is the same.
  static Result<IndexPtr> Read(RemoteCatalog& catalog, std::string name, std::string token, const Setting& described,
                               const IndexPtr& known);

  // Safe in a URL.
  [[nodiscard]] const std::string& token() const { return token_; }
  [[nodiscard]] bool is_broken() const { return flaw_.has_value(); }
  // For a broken index, fails with kBroken, or with kChanged if it has been replaced. Its mapping and settings mean
  // nothing before this has passed.
  [[nodiscard]] Status CheckWhole() const;

  [[nodiscard]] const IndexIdentity& identity() const override { return identity_; }
  [[nodiscard]] std::shared_ptr<const Snapshot> snapshot() const override { return snapshot_; }
  [[nodiscard]] std::shared_ptr<const IndexSettings> settings() const override { return settings_; }
  [[nodiscard]] bool is_protected() const override {
    return flaw_ ? flaw_->is_protected : snapshot_->mapping->protection().has_value();
  }
  [[nodiscard]] Result<IndexFigures> Measure() const override;

  // These two fail with kChanged once the token is gone, since an alias may have moved.
  [[nodiscard]] Result<std::optional<FoundDocument>> Get(std::string_view id, const Reader& reader,
                                                         Blocking blocking) const override;
  [[nodiscard]] Result<std::vector<std::optional<FoundDocument>>> GetEach(std::span<const std::string_view> ids,
                                                                          const Reader& reader) const;

  void Submit(std::span<const Write> writes, RefreshPolicy refresh, WritesDone done) override {
    done(Apply(writes, refresh));
  }
  // A write that fails with kUnavailable may have been made.
  WriteResults Apply(std::span<const Write> writes, RefreshPolicy refresh) override;
  Status PutMapping(std::string_view json) override;
  Status PutSettings(std::string_view json) override;
  Status Refresh() override;
  Status Commit() override;
  Status ForceMerge(std::optional<std::size_t> segments_max) override;

 private:
  // Calls `work` with this index as it is defined now, and again after kChanged. kIndexNotFound once it is deleted.
  Status Follow(const std::function<Status(const RemoteIndex& current)>& work) const;
  // Changes the definition, and replaces the token.
  Status Redefine(std::string_view part, std::string_view body) const;
  Status Put(std::string_view part, std::string_view body) const;
  Status ReplaceToken() const;
  // Fails with kChanged if OpenSearch now defines the index otherwise.
  Status CheckCurrent() const;
  Status OnShards(std::string_view action, std::chrono::milliseconds timeout = {}) const;
  // Gives a result to each write that `open` lists, and takes it off the list, unless the token is gone.
  Status WriteSome(std::span<const Write> writes, RefreshPolicy refresh, std::vector<std::size_t>& open,
                   WriteResults& results) const;
  // Maps the new fields of the writes that `open` lists, and then fails with kChanged. If there are none that
  // OpenSearch takes, it gives their results to the writes that cannot be made, and takes them off the list.
  Status MapNewFields(std::span<const Write> writes, std::vector<std::size_t>& open, WriteResults& results) const;

  RemoteCatalog& catalog_;
  const IndexIdentity identity_;
  const std::string token_;
  const std::shared_ptr<const Snapshot> snapshot_;
  const std::shared_ptr<const IndexSettings> settings_;
  const std::uint64_t digest_;  // Of what it was read from.
  const std::optional<Flaw> flaw_;
};

// `index` must be of a RemoteCatalog.
inline const RemoteIndex& AsRemote(const Index& index) { return dynamic_cast<const RemoteIndex&>(index); }

// RemoteIndex::CheckWhole() for an index of either kind.
Status CheckWhole(const Index& index);

}  // namespace manx::search::opensearch
