// POST /assemblies. An Assembly starts at its form's first file when the params have come by then, so that each file's
// steps run while the next is sent. Otherwise the files wait in its folder until the form ends.
#include "base/text.h"
#include "media/api/auth.h"
#include "media/api/body_pump.h"
#include "media/files/incoming_file.h"
#include "net/multipart.h"

namespace manx::media {
namespace {

// What a stranger can put on the disk before showing a signature.
constexpr std::uint64_t kUnvouchedBytesMax = 64 << 20;

class Creation final : public BodyPump {
 public:
  using BodyPump::BodyPump;

 private:
  using Item = net::MultipartParser::Item;

  Outcome<> Begin() override {
    if (const std::string_view type = request.Header("Content-Type"); Lowered(type).starts_with("multipart/")) {
      MANX_ASSIGN(parser_, net::MultipartParser::For(type));
      MANX_ASSIGN(form_, Form::Of(request, ""));
    }
    return {};
  }

  Outcome<> Take(std::string_view piece) override {
    if (!parser_) return TakeText(piece);
    for (parser_->Feed(piece);;) {
      MANX_ASSIGN(auto item, parser_->Next());
      if (!item) return {};
      MANX_TRY(item->kind == Item::Kind::kBegin ? BeginPart(std::move(*item))
               : item->kind == Item::Kind::kEnd ? EndPart()
                                                : TakeData(item->data));
    }
  }

  Outcome<> TakeText(std::string_view text) {
    if (text_.append(text).size() <= Form::kBytesMax) return {};
    return Refuse(413, "INVALID_FORM_DATA", "the form's text fields are over {} bytes; a file's part needs a filename",
                  Form::kBytesMax);
  }

  Outcome<> BeginPart(Item part) {
    part_ = std::move(part);
    // Some libraries give every part a file name.
    if (part_.name == "params" || part_.name == "signature") part_.filename.reset();
    // A browser sends an input with no file chosen as an empty name and no bytes.
    return part_.filename && !part_.filename->empty() ? OpenFile() : Outcome<>();
  }

  Outcome<> OpenFile() {
    const bool can_judge = form_.fields.contains("signature") || !NeedsSignature();
    if (!instructions_ && form_.fields.contains("params") && can_judge) MANX_TRY(ReadInstructions());
    MANX_TRY(ClaimId());
    if (instructions_ && !assembly_ && !instructions_->plan.reads_fields) MANX_TRY(StartAssembly(std::nullopt));
    file_ = claim_->NewFile();
    return CheckRoom(0);
  }

  Outcome<> TakeData(std::string_view data) {
    if (!part_.filename) return TakeText(data);
    if (!file_) MANX_TRY(OpenFile());
    MANX_TRY(CheckRoom(file_->size() + data.size()));
    MANX_TRY(file_->Append(data));
    return {};
  }

  Outcome<> EndPart() {
    if (!part_.filename) return form_.Add(part_.name, std::exchange(text_, {}));
    if (!file_) return {};
    MANX_ASSIGN(File file, file_->Finish(*part_.filename));
    file_.reset();
    file.field = part_.name;
    if (assembly_) return assembly_->AddUpload(file);
    waiting_bytes_ += file.size;
    waiting_.push_back(std::move(file));
    return {};
  }

  [[nodiscard]] bool NeedsSignature() const {
    return !desk.config().accounts.empty() && request.caller.empty() && BearerToken(request).empty();
  }

  Outcome<> CheckRoom(std::uint64_t bytes) {
    if (assembly_) return assembly_->CheckRoom(1, bytes);
    const Config& config = desk.config();
    if (!instructions_ && request.caller.empty() && !config.accounts.empty() &&
        waiting_bytes_ + bytes > kUnvouchedBytesMax) {
      // An account that takes unsigned forms has no signature to wait for.
      if (!form_.fields.contains("params") || !ReadInstructions()) {
        return Refuse(413, "MAX_SIZE_EXCEEDED",
                      "files of over {} bytes must come after valid `params` and `signature` fields",
                      kUnvouchedBytesMax);
      }
    }
    const Order limits{.bytes_max = instructions_ ? instructions_->order.bytes_max : config.bytes_max,
                       .files_max = instructions_ ? instructions_->order.files_max : config.files_max};
    return CheckWithinLimits(limits, waiting_.size() < limits.files_max, waiting_bytes_ + bytes <= limits.bytes_max);
  }

  Outcome<> ReadInstructions() {
    if (!form_.fields.contains("params")) return Refuse("NO_PARAMS_FIELD", "the request has no `params` field");
    MANX_ASSIGN(const Call call, Authenticate(desk, request, form_));
    quiet_ = TextOf(call.params, "quiet") == "true";
    MANX_ASSIGN(instructions_, Instructions::Read(desk.engine.workshop(), call.params, call.caller));
    return {};
  }

  Outcome<> ClaimId() {
    if (claim_) return {};
    MANX_ASSIGN(claim_, desk.engine.ClaimId(std::string(request.Parameter("id"))));
    return {};
  }

  [[nodiscard]] Json Fields() const {
    Form rest = form_;
    for (const char* name : {"params", "signature", "tus_num_expected_upload_files", "num_expected_upload_files"})
      rest.Take(name);
    return instructions_->FieldsWith(rest.fields);
  }

  Outcome<> StartAssembly(std::optional<std::size_t> expected_tus_uploads) {
    MANX_ASSIGN(assembly_, claim_->Start(*instructions_, {Fields(), std::move(waiting_), expected_tus_uploads}));
    return {};
  }

  Outcome<std::size_t> ExpectedTusUploads() {
    std::string text = form_.Take("tus_num_expected_upload_files");
    if (text.empty()) text = form_.Take("num_expected_upload_files");
    if (text.size() < 10 && text.find_first_not_of("0123456789") == std::string::npos) return std::stoul("0" + text);
    return Refuse("ASSEMBLY_INVALID_NUM_EXPECTED_UPLOAD_FILES_PARAM",
                  "the number of expected uploads is {}, which is no count", Quote(text));
  }

  Outcome<net::Response> Finish() override {
    if (parser_ && !parser_->done()) return Refuse("INVALID_FORM_DATA", "the form ends before its last boundary");
    if (!parser_) {
      MANX_ASSIGN(form_, Form::Of(request, text_));
    }
    if (!instructions_) MANX_TRY(ReadInstructions());
    MANX_ASSIGN(const std::size_t expected, ExpectedTusUploads());
    MANX_TRY(ClaimId());
    MANX_TRY(assembly_ ? assembly_->CloseForm(Fields(), expected) : StartAssembly(expected));
    const Json status = StatusOf(assembly_->Snapshot(), desk.ViewerOf(request));
    if (!quiet_ || expected > 0 || !status.contains("ok")) return JsonResponse(status);
    return JsonResponse({{"ok", status["ok"]},
                         {"assembly_id", status["assembly_id"]},
                         {"assembly_ssl_url", status["assembly_ssl_url"]}});
  }

  net::Response Abandon(const Fault& fault) override {
    file_.reset();
    claim_.reset();
    const Viewer viewer = desk.ViewerOf(request);
    if (!assembly_) return FaultResponse(fault, viewer.client);
    if (!assembly_->End(fault) && !assembly_->ended()) return FaultResponse(fault, viewer.client);
    // A step that fails before the form has ended reads as one that fails after.
    const int code = fault.http_status == 410 ? 200 : fault.http_status;
    Json status = StatusOf(assembly_->Snapshot(), viewer);
    status["http_code"] = code;
    return JsonResponse(status, code);
  }

  std::optional<net::MultipartParser> parser_;
  Form form_;
  Item part_{};
  std::string text_;
  std::optional<Instructions> instructions_;
  bool quiet_ = false;
  std::unique_ptr<Engine::Claim> claim_;
  std::unique_ptr<Intake> file_;
  std::vector<File> waiting_;
  std::uint64_t waiting_bytes_ = 0;
  std::shared_ptr<Assembly> assembly_;
};

}  // namespace

void AddCreateRoutes(const Desk& desk) {
  // Uppy drops the path of the address that it is given.
  for (const char* pattern : {"/media/assemblies", "/media/assemblies/{id}", "/assemblies"}) {
    desk.router->Add(
        {.method = "POST",
         .pattern = pattern,
         .scope = net::Scope::kWrite,
         .streamed_handler =
             [&desk](const net::StreamedExchangePtr& exchange) { std::make_shared<Creation>(desk, exchange)->Start(); },
         .body_bytes_max = desk.config().bytes_max + 2 * Form::kBytesMax,
         .has_own_credential = [&desk](const net::Request& request) { return desk.BearsOwnCredential(request); }});
  }
}

}  // namespace manx::media
