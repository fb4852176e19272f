#include "load/plan/workload.h"

#include <algorithm>
#include <cctype>
#include <cmath>
#include <map>

#include "base/json_writer.h"
#include "base/names.h"
#include "base/text.h"
#include "net/base64.h"
#include "net/syntax.h"

namespace manx::load {
namespace {

constexpr std::size_t kKindsMax = 100;
constexpr std::uint64_t kRenderedBytesMax = 64 << 20;

std::string AuthorityOf(const net::Url& url) {
  const std::string host = url.host.find(':') == std::string::npos ? url.host : "[" + url.host + "]";
  return url.port == (url.scheme == "https" ? "443" : "80") ? host : host + ":" + url.port;
}

// What stands between the scheme and the path, and the rest, both as written.
std::pair<std::string_view, std::string_view> SplitAtPath(const net::Url& url) {
  const std::string_view text = std::string_view(url.text).substr(url.text.find("://") + 3);
  const std::size_t end = std::min(text.find_first_of("/?#"), text.size());
  return {text.substr(0, end), text.substr(end)};
}

std::string_view QueryOf(const net::Url& url) {
  std::string_view rest = SplitAtPath(url).second;
  std::string_view target = net::TakeUntil(rest, '#');
  net::TakeUntil(target, '?');
  return target;
}

std::vector<Header> HeadersOf(const Plan& plan, const net::Url& url, const RequestKind& kind) {
  std::vector<Header> headers{{"Host", AuthorityOf(url)}, {"User-Agent", "manx-load/" MANX_VERSION}};
  const std::string_view body = Trim(kind.body);
  const bool is_json = (body.starts_with('{') && !body.starts_with("{{")) || body.starts_with('[');
  if (!body.empty()) headers.push_back({"Content-Type", is_json ? "application/json" : "text/plain"});
  if (const auto login = LoginOf(url)) headers.push_back(*login);
  Overlay(headers, plan.headers);
  Overlay(headers, kind.headers);
  return headers;
}

Setting SettingOfBody(const std::vector<Header>& headers) {
  const auto found =
      std::ranges::find_if(headers, [](const Header& each) { return EqualsIgnoringCase(each.name, "Content-Type"); });
  const std::string type = found == headers.end() ? "" : Lowered(found->value);
  if (type.find("json") != std::string::npos) return Setting::kJsonValue;
  return type.find("x-www-form-urlencoded") != std::string::npos ? Setting::kUrl : Setting::kPlain;
}

}  // namespace

void Overlay(std::vector<Header>& headers, const std::vector<Header>& over) {
  for (const Header& header : over)
    std::erase_if(headers, [&](const Header& each) { return EqualsIgnoringCase(each.name, header.name); });
  headers.insert(headers.end(), over.begin(), over.end());
}

std::optional<Header> LoginOf(const net::Url& url) {
  const std::string_view authority = SplitAtPath(url).first;
  const std::size_t at = authority.find('@');
  if (at == std::string_view::npos) return std::nullopt;
  const std::string login = net::PercentDecode(authority.substr(0, at));
  return Header{"Authorization",
                "Basic " + net::EncodeBase64(login.find(':') == std::string::npos ? login + ":" : login)};
}

std::string OriginOf(const net::Url& url) { return url.scheme + "://" + AuthorityOf(url); }

Result<std::shared_ptr<const Workload>> Workload::Compile(Plan plan) {
  auto url = net::ParseUrl(plan.url);
  if (!url) return InvalidArgument("the target must be a URL that starts with http:// or https://");
  MANX_ASSIGN(Schedule schedule, Schedule::Of(plan));
  if (plan.timeout <= Nanos::zero() || plan.timeout > std::chrono::hours(1))
    return InvalidArgument("the timeout must be above 0, and at most 1h");
  if (plan.connections_max == 0) return InvalidArgument("there must be at least one connection");
  if (plan.requests.empty() || plan.requests.size() > kKindsMax)
    return InvalidArgument("a scenario has 1 to {} requests", kKindsMax);
  std::shared_ptr<Workload> workload(new Workload(std::move(plan), std::move(schedule), std::move(*url)));
  for (const Variable& variable : workload->plan_.variables) {
    if (const Status added = workload->AddSource(variable); !added)
      return Within("variable " + Quote(variable.name), added.error());
  }
  for (RequestKind& kind : workload->plan_.requests) {
    if (const Status added = workload->AddForm(kind); !added)
      return Within("request " + Quote(kind.name), added.error());
  }
  return workload;
}

Status Workload::AddSource(const Variable& variable) {
  if (variable.low > variable.high || variable.low < -kNumberMax || variable.high > kNumberMax) {
    return InvalidArgument("its range must run upwards, within ±2^61");
  }
  for (const Column& column : variable.columns) {
    if (variable.low != 0 || variable.high != std::ssize(column.cells) - 1)
      return InvalidArgument("its columns do not fit its range");
  }
  Source& source = sources_.emplace_back();
  if (variable.draw != Variable::Draw::kZipf) return {};
  if (!std::isfinite(variable.exponent) || variable.exponent <= 0 || variable.exponent > 10)
    return InvalidArgument("its exponent must be above 0, and at most 10");
  source.zipf.emplace(variable.high - variable.low + 1, variable.exponent);
  return {};
}

Status Workload::Extend(Text& text, std::string_view written, Setting setting, std::uint32_t repeat) {
  MANX_ASSIGN(Template parsed, Template::Parse(written, setting));
  std::uint64_t bytes = written.size();
  for (Placeholder& placeholder : parsed.placeholders) {
    const auto variable = std::ranges::find(plan_.variables, placeholder.variable, &Variable::name);
    if (variable == plan_.variables.end()) {
      return InvalidArgument("unknown variable {}{}", Quote(placeholder.variable),
                             Suggest(placeholder.variable, NamesOf(plan_.variables)));
    }
    const auto column = std::ranges::find(variable->columns, placeholder.column, &Column::name);
    const bool has_column = column != variable->columns.end();
    if (!has_column && !placeholder.column.empty())
      return InvalidArgument("{} has no column {}", Quote(variable->name), Quote(placeholder.column));
    if (!has_column && !variable->columns.empty())
      return InvalidArgument("{} needs a column, as in {{{{{}.id}}}}", Quote(variable->name), variable->name);
    if (has_column && setting == Setting::kHeader && !std::ranges::all_of(column->cells, net::FitsHeader)) {
      return InvalidArgument("a value of {} has a line break or control character, so it cannot go in a header",
                             Quote(variable->name));
    }
    bytes += placeholder.count *
             (has_column ? std::ranges::max(column->cells, {}, &std::string::size).size() + 3 : kJsonNumberBytesMax);
    const auto place = static_cast<std::size_t>(variable - plan_.variables.begin());
    placeholder.before.insert(0, std::exchange(text.rest, {}));
    text.slots.push_back({std::move(placeholder), place, has_column ? &*column : nullptr});
  }
  text.rest += parsed.rest;
  if (bytes > kRenderedBytesMax / repeat)
    return InvalidArgument("filled in, it may have over {} bytes", kRenderedBytesMax);
  return {};
}

// A sequence moves on by as many values as a request draws, so that any request's are known from its number alone.
Status Workload::CountDraws(const Form& form, std::uint32_t repeat) {
  std::map<std::size_t, std::uint64_t> draws;
  for (const Text* text : {&form.head, &form.body}) {
    for (const Slot& slot : text->slots) {
      const std::uint64_t count = std::uint64_t{slot.placeholder.count} * (text == &form.body ? repeat : 1);
      draws[slot.variable] = std::max(draws[slot.variable], count);
    }
  }
  for (const auto& [place, count] : draws) {
    const std::uint64_t earlier = std::exchange(sources_[place].draws, count);
    if (const Variable& variable = plan_.variables[place];
        variable.draw == Variable::Draw::kSequence && earlier != 0 && earlier != count) {
      return InvalidArgument("it draws {} values of the sequence {}, and another request {}; give each its own", count,
                             Quote(variable.name), earlier);
    }
  }
  return {};
}

std::string Workload::TargetOf(const RequestKind& kind) const {
  if (!kind.path.empty()) return url_.path.substr(0, url_.path.find_last_not_of('/') + 1);
  const std::string_view target = SplitAtPath(url_).second;
  return (target.starts_with('/') ? "" : "/") + WithoutBareBytes(target.substr(0, target.find('#')));
}

Status Workload::AddForm(RequestKind& kind) {
  if (kind.method.empty()) kind.method = kind.body.empty() ? "GET" : "POST";
  for (char& letter : kind.method) letter = static_cast<char>(std::toupper(static_cast<unsigned char>(letter)));
  if (!net::IsToken(kind.method)) return InvalidArgument("{} is no method", Quote(kind.method));
  if (!std::isfinite(kind.weight) || kind.weight <= 0 || kind.weight > 1e12)
    return InvalidArgument("its weight must be above 0");
  if (kind.repeat == 0 || (kind.repeat > 1 && !kind.body_is_template))
    return InvalidArgument("`repeat` needs a `body`");
  if (!kind.path.empty() && !kind.path.starts_with('/')) return InvalidArgument("its path must start with '/'");
  weight_ends_.push_back(kind.weight + (weight_ends_.empty() ? 0 : weight_ends_.back()));
  Form& form = forms_.emplace_back();
  MANX_TRY(Extend(form.head, kind.path, Setting::kUrl));
  for (Slot& slot : form.head.slots) slot.placeholder.before = WithoutBareBytes(slot.placeholder.before);
  if (const std::string_view query = QueryOf(url_); !kind.path.empty() && !query.empty())
    form.head.rest += fmt::format("{}{}", kind.path.find('?') == std::string::npos ? '?' : '&', query);
  form.head.rest = WithoutBareBytes(form.head.rest) + " HTTP/1.1\r\n";
  (form.head.slots.empty() ? form.head.rest : form.head.slots.front().placeholder.before)
      .insert(0, kind.method + " " + TargetOf(kind));
  const std::vector<Header> headers = HeadersOf(plan_, url_, kind);
  for (const auto& [name, value] : headers) {
    if (!net::IsToken(name) || !net::FitsHeader(value))
      return InvalidArgument("the header {} has a character that it cannot hold", Quote(name));
    if (EqualsIgnoringCase(name, "Content-Length") || EqualsIgnoringCase(name, "Transfer-Encoding")) {
      return InvalidArgument("leave out the header {}; the body's length is sent by itself", name);
    }
    form.head.rest += name + ": ";
    MANX_TRY(Extend(form.head, value, Setting::kHeader));
    form.head.rest += "\r\n";
  }
  if (kind.body_is_template) {
    MANX_TRY(Extend(form.body, kind.repeat == 1 || kind.body.ends_with('\n') ? kind.body : kind.body + "\n",
                    SettingOfBody(headers), kind.repeat));
  } else {
    form.body.rest = kind.body;
  }
  MANX_TRY(CountDraws(form, kind.repeat));
  form.has_length = !kind.body.empty() || (kind.method != "GET" && kind.method != "HEAD");
  if (Buffer room; form.head.slots.empty() && form.body.slots.empty()) form.whole = Render(forms_.size() - 1, 0, room);
  return {};
}

Workload::Turn Workload::TurnOf(std::uint64_t number) const {
  number += plan_.first_number;
  return {number, SplitMix(SplitMix(plan_.seed).Next() + number).Next()};
}

std::size_t Workload::KindOf(std::uint64_t number) const {
  if (weight_ends_.size() == 1) return 0;
  const double point = ShareOf(TurnOf(number).RandomFor(plan_.variables.size(), 0).Next()) * weight_ends_.back();
  return static_cast<std::size_t>(std::upper_bound(weight_ends_.begin(), weight_ends_.end() - 1, point) -
                                  weight_ends_.begin());
}

inline std::int64_t Workload::Draw(std::size_t variable, Turn turn, std::uint64_t draw) const {
  const Variable& spec = plan_.variables[variable];
  const Source& source = sources_[variable];
  const auto count = static_cast<std::uint64_t>(spec.high - spec.low + 1);
  if (spec.draw == Variable::Draw::kSequence)
    return spec.low + static_cast<std::int64_t>((turn.number * source.draws + draw) % count);
  SplitMix random = turn.RandomFor(variable, draw);
  if (source.zipf) return spec.low + static_cast<std::int64_t>(std::min(source.zipf->Draw(random), count) - 1);
  return spec.low + static_cast<std::int64_t>(static_cast<__uint128_t>(random.Next()) * count >> 64);
}

void Workload::Fill(const Text& text, Turn turn, std::uint32_t repetition, Buffer& out) const {
  for (const auto& [placeholder, variable, column] : text.slots) {
    out.Append(placeholder.before);
    for (std::uint32_t i = 0; i < placeholder.count; ++i) {
      if (i > 0) out.Append(',');
      const std::int64_t drawn = Draw(variable, turn, std::uint64_t{repetition} * placeholder.count + i);
      column == nullptr ? out.Commit(WriteJsonInt(drawn, out.Prepare(kJsonNumberBytesMax)))
                        : AppendEscaped(column->cells[static_cast<std::size_t>(drawn)], placeholder.setting, out);
    }
  }
  out.Append(text.rest);
}

std::string_view Workload::Render(std::size_t kind, std::uint64_t number, Buffer& room) const {
  const Form& form = forms_[kind];
  if (!form.whole.empty()) return form.whole;
  thread_local Buffer body;
  body.Clear();
  const Turn turn = TurnOf(number);
  for (std::uint32_t repetition = 0; repetition < plan_.requests[kind].repeat; ++repetition)
    Fill(form.body, turn, repetition, body);
  room.Clear();
  Fill(form.head, turn, 0, room);
  if (form.has_length) room.Append(fmt::format("Content-Length: {}\r\n", body.size()));
  room.Append("\r\n");
  room.Append(body.view());
  return room.view();
}

}  // namespace manx::load
