#include "media/store/record.h"

#include "media/common/stored_form.h"

namespace manx::media {

MANX_STORED_FORM(Order, id, parent_id, account, template_id, origin, client, created, shown_params, shown_merged,
                 sealed, notify_url, notification_payload, nonce, bytes_max, files_max)
MANX_STORED_FORM(TusUpload, id, name, field, size, offset, finished, md5)
MANX_STORED_FORM(Listing, step, file)
MANX_STORED_FORM(Delivery, id, url, attempts)
MANX_STORED_FORM(Record, order, fields, code, message, failed_step, uploaded, execution_started, ended, form_bytes,
                 expected_tus_uploads, tus_uploads, uploads, results, notices, warnings, events, deliveries,
                 notify_status, notify_response_code, notify_error)

}  // namespace manx::media
