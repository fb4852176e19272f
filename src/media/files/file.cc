#include "media/files/file.h"

#include "base/text.h"
#include "media/common/crypto.h"
#include "media/common/formats.h"
#include "media/common/names.h"
#include "media/common/stored_form.h"

namespace manx::media {

File File::Original(std::string_view name, std::string blob, std::uint64_t size, std::string md5,
                    std::string_view mime) {
  File file{.id = RandomToken(), .name = CleanName(name), .blob = std::move(blob), .size = size, .md5 = std::move(md5)};
  file.extension = Lowered(ExtensionOf(file.name));
  file.SetMime(mime);
  file.original_id = file.id;
  file.original_name = file.name;
  file.original_md5 = file.md5;
  return file;
}

void File::SetMime(std::string_view type) {
  mime = type;
  if (extension.empty()) extension = ExtensionOfMime(mime);
}

Json File::Facts() const {
  Json facts{{"id", id},
             {"name", name},
             {"basename", BaseNameOf(name)},
             {"ext", extension},
             {"size", size},
             {"mime", TextOrNull(mime)},
             {"type", TextOrNull(std::string(KindOf(mime)))},
             {"field", TextOrNull(field)},
             {"md5hash", md5},
             {"original_id", original_id},
             {"original_name", original_name},
             {"original_basename", BaseNameOf(original_name)},
             {"original_path", original_path},
             {"original_md5hash", original_md5},
             {"from_batch_import", from_batch_import},
             {"is_tus_file", !tus_id.empty()},
             {"meta", meta}};
  if (!import_url.empty()) facts["import_url"] = import_url;
  return facts;
}

MANX_STORED_FORM(File, id, name, extension, blob, size, md5, mime, meta, probed, field, tus_id, import_url,
                 from_batch_import, original_id, original_name, original_md5, original_path, places)

}  // namespace manx::media
