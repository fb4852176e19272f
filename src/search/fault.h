// Clients tell failures apart by OpenSearch's names for them. An Error carries that name at the start of its message,
// as OpenSearch's own logs do: "parsing_exception: unknown query [mach]".
#pragma once

#include <string_view>
#include <utility>

#include "base/result.h"

namespace manx::search {

struct Fault {
  ErrorCode code;
  std::string_view type;
};

inline constexpr Fault kIndexNotFound{ErrorCode::kNotFound, "index_not_found_exception"};
inline constexpr Fault kAliasesNotFound{ErrorCode::kNotFound, "aliases_not_found_exception"};
inline constexpr Fault kDocumentMissing{ErrorCode::kNotFound, "document_missing_exception"};
inline constexpr Fault kContextMissing{ErrorCode::kNotFound, "search_context_missing_exception"};
inline constexpr Fault kVersionConflict{ErrorCode::kConflict, "version_conflict_engine_exception"};
inline constexpr Fault kAlreadyExists{ErrorCode::kInvalidArgument, "resource_already_exists_exception"};
inline constexpr Fault kInvalidIndexName{ErrorCode::kInvalidArgument, "invalid_index_name_exception"};
inline constexpr Fault kInvalidAliasName{ErrorCode::kInvalidArgument, "invalid_alias_name_exception"};
inline constexpr Fault kMapperParsing{ErrorCode::kInvalidArgument, "mapper_parsing_exception"};
inline constexpr Fault kStrictMapping{ErrorCode::kInvalidArgument, "strict_dynamic_mapping_exception"};
inline constexpr Fault kParsing{ErrorCode::kInvalidArgument, "parsing_exception"};
inline constexpr Fault kJsonParse{ErrorCode::kInvalidArgument, "json_parse_exception"};
inline constexpr Fault kIllegalArgument{ErrorCode::kInvalidArgument, "illegal_argument_exception"};
inline constexpr Fault kValidation{ErrorCode::kInvalidArgument, "action_request_validation_exception"};
inline constexpr Fault kSearchPhase{ErrorCode::kInvalidArgument, "search_phase_execution_exception"};
inline constexpr Fault kRejected{ErrorCode::kOverloaded, "rejected_execution_exception"};
inline constexpr Fault kWriteBlocked{ErrorCode::kForbidden, "cluster_block_exception"};
inline constexpr Fault kSecurity{ErrorCode::kForbidden, "security_exception"};

template <typename... Args>
Failure Refuse(Fault fault, fmt::format_string<Args...> format, Args&&... args) {
  return Fail(fault.code, "{}: {}", fault.type, fmt::format(format, std::forward<Args>(args)...));
}

inline Failure NoSuchIndex(std::string_view name) { return Refuse(kIndexNotFound, "no such index [{}]", name); }

// Views into the error's message. `type` is empty for an error that Refuse() did not make.
struct FaultText {
  std::string_view type;
  std::string_view reason;
};
FaultText Describe(const Error& error);
// For callers that do not speak OpenSearch: the same error without the type.
inline Failure Plainly(const Error& error) { return Fail(error.code, "{}", Describe(error).reason); }

}  // namespace manx::search
