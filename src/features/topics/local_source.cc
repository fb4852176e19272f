#include "features/topics/local_source.h"

#include <limits>
#include <utility>

#include "base/await.h"
#include "base/bytes.h"
#include "base/entropy.h"
#include "events/batch_codec.h"
#include "features/pushed_view_config.h"
#include "features/topics/dead_letters.h"
#include "features/topics/messages.h"
#include "storage/checked_file.h"

namespace manx::features {
namespace {

constexpr char kVersion = 1;
constexpr auto kSaveInterval = std::chrono::seconds(1);
constexpr std::size_t kPageBytes = std::size_t{4} << 20;

// How far a topic has been read, as of one place in the stream's log.
struct Bookmark {
  static Result<Bookmark> Load(storage::FileSystem& files, const storage::Path& file) {
    const auto content = storage::ReadChecked(files, file);
    if (!content) return Failure(content.error());
    ByteReader in(*content);
    if (in.Fixed<char>() != kVersion) return Fail(ErrorCode::kCorrupt, "{} is of a newer format", file.string());
    Bookmark mark{in.Fixed<std::uint64_t>(), in.Varint()};
    while (!in.done()) {
      const auto partition = static_cast<kafka::Partition>(in.Signed());
      mark.places[partition] = in.Signed();
    }
    return mark;
  }

  [[nodiscard]] Status Save(storage::FileSystem& files, const storage::Path& file) const {
    Buffer content;
    content.Append(kVersion);
    PutFixed(content, reader);
    PutVarint(content, log_end);
    for (const auto& [partition, place] : places) {
      PutSigned(content, partition);
      PutSigned(content, place);
    }
    return storage::WriteChecked(files, file, content.view());
  }

  // No header holds a zero byte, so no Idempotency-Key starts like this.
  [[nodiscard]] std::string KeyStart() const { return '\0' + std::string(BytesOf(reader)); }

  std::uint64_t reader = 0;  // Random. It names the consumer group, which this data folder has to itself.
  storage::Sequence log_end = 0;
  kafka::Offsets places = {};
};

Result<storage::Sequence> EndOf(const Stream& stream) {
  return stream.ReadLog(0, {}, 0).map([](const LogPage& page) { return page.end; });
}

}  // namespace

class LocalSources::Source final : public kafka::Stage {
 public:
  Source(const LocalSources& owner, std::string name)
      : owner_(owner),
        name_(std::move(name)),
        topic_(TopicOf(owner.topics_, name_)),
        file_(owner.folder_ / "streams" / name_ / fmt::format("topic-{:.200}", topic_)) {
    starter_.Start("kafka-start", [this] {
      Complaint complaint(name_);
      for (Status started; !starter_.stopping() && !(started = Start()); starter_.Sleep(std::chrono::seconds(1)))
        complaint.Note(started);
    });
  }

  ~Source() override {
    starter_.Stop();
    reader_.reset();
  }

  Status Begin(kafka::Offsets& partitions) override {
    for (auto& [partition, place] : partitions) place = kafka::OffsetOf(mark_.places, partition);
    return {};
  }

  Status Take(const kafka::Run& run) override {
    MANX_ASSIGN(const auto stream, owner_.current_()->FindStream(name_));
    const StoreContext& context = owner_.context_;
    MessageReader events(stream->config(), context.clock, MessageReader::Reading::kFirst, context.limits.nesting_max);
    DeadLetters letters(topic_, run.partition);
    for (const kafka::Message& message : run.messages) {
      if (const Status added = events.Add(message); !added) letters.Add(message, added.error());
    }
    MANX_TRY(letters.Send(owner_.topics_, name_, *owner_.publisher_, context.metrics));
    if (events.batch().size() > 0) {
      const std::string key = mark_.KeyStart().append(BytesOf(run.partition)).append(BytesOf(run.next));
      MANX_TRY(AwaitCallback<Result<events::Stored>>(
          [&](const auto& done) { stream->Store(std::move(events).Finish(), key, done); }));
    }
    mark_.places[run.partition] = run.next;
    // The log has the truth, so a bookmark that cannot be written costs only time.
    if (const auto now = std::chrono::steady_clock::now(); now >= next_save_) {
      next_save_ = now + kSaveInterval;
      mark_.log_end = EndOf(*stream).value_or(mark_.log_end);
      std::ignore = mark_.Save(context.files, file_);
    }
    return {};
  }

 private:
  Status Start() {
    MANX_ASSIGN(const auto stream, owner_.current_()->FindStream(name_));
    MANX_TRY(Recall(*stream));
    MANX_TRY(EnsureTopics(owner_.topics_, stream->config(), *owner_.admin_));
    const std::string group = owner_.topics_.Own(fmt::format("{}.{:016x}", name_, mark_.reader));
    // With a member's name of its own, a restart need not wait until the group has missed the old one.
    reader_.emplace(kafka::Layer({}, owner_.topics_.settings, {{"group.instance.id", "only"}}),
                    kafka::Reader::Options{"stream:" + name_, topic_, group}, *this, *owner_.admin_,
                    owner_.context_.metrics);
    return {};
  }

  Status Recall(const Stream& stream) {
    storage::FileSystem& files = owner_.context_.files;
    Result<Bookmark> loaded = Bookmark::Load(files, file_);
    if (!loaded && loaded.error().code == ErrorCode::kNotFound) {
      MANX_ASSIGN(const storage::Sequence end, EndOf(stream));
      loaded = Bookmark{FreshRandomBits(), end};
    }
    MANX_ASSIGN(mark_, std::move(loaded));
    const std::string key_start = mark_.KeyStart();
    for (storage::Sequence end = std::numeric_limits<storage::Sequence>::max(); mark_.log_end < end;) {
      MANX_ASSIGN(const LogPage page, stream.ReadLog(mark_.log_end, {}, kPageBytes));
      for (const std::string& bytes : page.records) {
        MANX_ASSIGN(const events::Record record, events::DecodeBatch(bytes, {}, {}));
        if (!record.batch_key.starts_with(key_start)) continue;
        ByteReader in(std::string_view(record.batch_key).substr(key_start.size()));
        kafka::Offset& place = mark_.places[in.Fixed<kafka::Partition>()];
        place = std::max(place, in.Fixed<kafka::Offset>());
      }
      end = std::min(end, page.end);
      mark_.log_end = page.next;
    }
    return mark_.Save(files, file_);
  }

  const LocalSources& owner_;
  const std::string name_;
  const std::string topic_;
  const storage::Path file_;
  Bookmark mark_;
  std::chrono::steady_clock::time_point next_save_;
  std::optional<kafka::Reader> reader_;
  Background starter_;
};

LocalSources::LocalSources(cluster::Topics topics, const StoreContext& context, storage::Path folder, Current current)
    : topics_(std::move(topics)), context_(context), folder_(std::move(folder)), current_(std::move(current)) {}

Result<std::unique_ptr<LocalSources>> LocalSources::Create(cluster::Topics topics, const StoreContext& context,
                                                           storage::Path folder, Current current) {
  std::unique_ptr<LocalSources> sources(
      new LocalSources(std::move(topics), context, std::move(folder), std::move(current)));
  MANX_ASSIGN(sources->admin_, kafka::Admin::Create(sources->topics_.settings));
  MANX_ASSIGN(sources->publisher_, kafka::Publisher::Create(sources->topics_.settings));
  return sources;
}

LocalSources::~LocalSources() {
  if (publisher_) publisher_->Stop();
}

void LocalSources::Follow() {
  const auto catalog = current_();
  std::erase_if(sources_, [&](const auto& entry) { return !catalog->FindStream(entry.first); });
  for (const events::StreamConfig& stream : catalog->config->streams) {
    if (!IsPushStream(stream.name) && !sources_.contains(stream.name))
      sources_.emplace(stream.name, std::make_unique<Source>(*this, stream.name));
  }
}

}  // namespace manx::features
