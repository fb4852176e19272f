#include "features/cluster/topic_stream.h"

#include "features/pushed_view_config.h"

namespace manx::features {

void TopicStream::Store(events::Batch batch, std::string batch_key, std::function<void(Result<events::Stored>)> done) {
  const auto messages = MessagesOf(batch, config(), batch_key);
  if (!messages) return done(Failure(messages.error()));
  const char* advice = !batch_key.empty() || IsPushStream(config().name)
                           ? "it is safe to send the same request again"
                           : "some of the events may be stored; with an Idempotency-Key a request is safe to repeat";
  context_.publisher->Publish(source_.topic, *messages,
                              [done = std::move(done), count = batch.size(), advice](const Status& outcome) {
                                if (outcome) return done(events::Stored{count});
                                if (outcome.error().code == ErrorCode::kOverloaded)
                                  return done(Failure(outcome.error()));
                                done(Fail(outcome.error().code, "{}; {}", outcome.error().message, advice));
                              });
}

}  // namespace manx::features
