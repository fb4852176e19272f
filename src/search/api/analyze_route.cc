#include "search/api/analyze_route.h"

#include "search/analysis/analyzers.h"
#include "search/analysis/unicode.h"
#include "search/api/endpoint.h"
#include "search/fault.h"
#include "search/mapping/mapping.h"
#include "search/opensearch/remote_index.h"

namespace manx::search {
namespace {

constexpr std::size_t kAnalyzeBodyBytesMax = std::size_t{1} << 20;
constexpr std::size_t kTokensMax = 10'000;

constexpr std::string_view kTypeNames[] = {
    "word",       "<ALPHANUM>", "<NUM>",   "<SOUTHEAST_ASIAN>", "<IDEOGRAPHIC>", "<HIRAGANA>",
    "<KATAKANA>", "<HANGUL>",   "<EMOJI>", "<SINGLE>",          "<DOUBLE>",
};

struct Choice {
  AnalyzerPtr analyzer;
  std::uint32_t value_gap = 0;
};

template <typename T>
Result<T> InRequest(Result<T> result) {
  if (!result) return Refuse(kIllegalArgument, "[analyze_request]: {}", result.error().message);
  return result;
}

Result<Choice> Choose(const Setting& request, const Mapping& mapping, bool has_index) {
  const Analyzers& analyzers = mapping.analyzers();
  const bool has_parts = request.Find("tokenizer") || request.Find("filter") || request.Find("char_filter");
  MANX_ASSIGN(const std::string analyzer, InRequest(request.Text("analyzer")));
  MANX_ASSIGN(const std::string normalizer, InRequest(request.Text("normalizer")));
  MANX_ASSIGN(const std::string field_name, InRequest(request.Text("field")));
  if (int{has_parts} + int{!analyzer.empty()} + int{!normalizer.empty()} > 1) {
    return Refuse(kValidation, "name one of an analyzer, a normalizer, or a tokenizer and filters");
  }
  const auto with_gap = [](std::uint32_t gap) {
    return [gap](const AnalyzerPtr& found) { return Choice{found, gap}; };
  };
  if (has_parts) return analyzers.Compose(request).map(with_gap(kValueGap));
  if (!normalizer.empty()) return analyzers.FindNormalizer(normalizer).map(with_gap(0));
  if (!analyzer.empty()) return analyzers.Find(analyzer).map(with_gap(has_index ? kValueGap : 0));
  if (!field_name.empty() && !has_index) return Refuse(kIllegalArgument, "analysis by a [field] needs an index");
  const Field* field = mapping.Find(field_name);
  if (field == nullptr) return analyzers.Find("default").map(with_gap(has_index ? kValueGap : 0));
  if (field->kind() == FieldKind::kNumber) {
    return Refuse(kIllegalArgument, "Can't process field [{}]: only text and keywords are analyzed", field_name);
  }
  if (!field->analyzer) return analyzers.Compose({}).map(with_gap(0));
  return Choice{field->analyzer, field->type == FieldType::kText ? field->value_gap : 0};
}

Result<Buffer> Analyze(std::string_view body, const Mapping& mapping, bool has_index) {
  MANX_ASSIGN(const Setting request, Setting::Parse(body));
  MANX_TRY(InRequest(
      request.AllowOnly({"text", "analyzer", "field", "normalizer", "tokenizer", "filter", "char_filter", "explain"})));
  MANX_ASSIGN(const bool explain, InRequest(request.Flag("explain", false)));
  if (explain) return Refuse(kIllegalArgument, "[explain] is not supported");
  MANX_ASSIGN(const std::vector<std::string> texts, InRequest(request.Texts("text")));
  if (texts.empty()) return Refuse(kValidation, "Validation Failed: 1: text is missing;");
  MANX_ASSIGN(const Choice choice, Choose(request, mapping, has_index));

  Buffer reply;
  JsonWriter out(reply);
  out.BeginObject().Key("tokens").BeginArray();
  TokenList list;
  std::size_t count = 0;
  std::int64_t first_unit = 0;
  std::int64_t first_position = 0;
  for (const std::string& text : texts) {
    choice.analyzer->Analyze(text, list);
    count += list.tokens.size();
    if (count > kTokensMax || list.overflowed) {
      return Refuse(kIllegalArgument, "_analyze gives at most {} tokens; send less text", kTokensMax);
    }
    Utf16Offsets offsets(text);
    const auto offset = [&](std::size_t byte) { return first_unit + static_cast<std::int64_t>(offsets.Of(byte)); };
    for (const Token& token : list.tokens) {
      out.BeginObject().Key("token").String(list.term(token));
      out.Key("start_offset").Int(offset(token.start)).Key("end_offset").Int(offset(token.end));
      out.Key("type").String(kTypeNames[static_cast<std::size_t>(token.type)]);
      out.Key("position").Int(first_position + token.position);
      const bool follows_single = &token != list.tokens.data() && (&token)[-1].position == token.position &&
                                  (&token)[-1].type == TokenType::kSingle;
      if (token.type == TokenType::kDouble && follows_single) out.Key("positionLength").Int(2);
      out.EndObject();
    }
    first_unit = offset(text.size()) + 1;
    first_position += std::int64_t{list.position_end} + choice.value_gap;
  }
  out.EndArray().EndObject();
  return reply;
}

}  // namespace

void AddAnalyzeRoutes(net::Router& router, const ApiContext& context) {
  const Endpoint endpoint{.methods = {"GET", "POST"},
                          .patterns = {"/_analyze", "/{index}/_analyze"},
                          .scope = net::Scope::kRead,
                          .takes_body = true};
  const std::shared_ptr<const Mapping> no_index = *Mapping::Create("", "");
  AddEndpoint(router, context, endpoint, [context, no_index](const net::ExchangePtr& exchange) -> Status {
    if (exchange->request().body.size() > kAnalyzeBodyBytesMax) {
      return Refuse(kIllegalArgument, "the body of _analyze may have at most {} bytes", kAnalyzeBodyBytesMax);
    }
    const auto analyze = [&catalog = context.catalog, no_index](const net::Request& request) -> Result<Buffer> {
      const std::string_view name = request.Parameter("index");
      if (name.empty()) return Analyze(request.body.view(), *no_index, false);
      MANX_TRY(catalog.Sync());
      MANX_ASSIGN(const IndexPtr index, catalog.FindOne(name));
      MANX_TRY(opensearch::CheckWhole(*index));
      return Analyze(request.body.view(), *index->mapping(), true);
    };
    net::Offload(context.pool, exchange, [exchange, analyze] {
      Result<Buffer> reply = analyze(exchange->request());
      if (!reply) return exchange->Fail(reply.error());
      ReplyJson(*exchange, std::move(*reply));
    });
    return {};
  });
}

}  // namespace manx::search
