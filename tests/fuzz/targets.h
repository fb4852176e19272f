// The fuzz targets. docs/development.md says how to run them.
#pragma once

#include <array>
#include <string_view>

namespace manx::fuzz {

// Parses `input`, uses what parses, and ends the process when a judge disagrees. Returns whether it parsed.
using Run = bool(std::string_view input);

Run FuzzCql, FuzzEvents, FuzzExpression, FuzzFlags, FuzzGrpc, FuzzHttp, FuzzJwt, FuzzLoad, FuzzMedia, FuzzMultipart,
    FuzzRecords, FuzzRequests, FuzzSearchReads, FuzzSearchWrites, FuzzSegment, FuzzTimes, FuzzXgboost;

struct Target {
  std::string_view name;
  Run* run;
};

// Each has its inputs in corpus/NAME.
inline constexpr std::array kTargets{
    Target{"cql", FuzzCql},
    Target{"events", FuzzEvents},
    Target{"expression", FuzzExpression},
    Target{"flags", FuzzFlags},
    Target{"grpc", FuzzGrpc},
    Target{"http", FuzzHttp},
    Target{"jwt", FuzzJwt},
    Target{"load", FuzzLoad},
    Target{"media", FuzzMedia},
    Target{"multipart", FuzzMultipart},
    Target{"records", FuzzRecords},
    Target{"requests", FuzzRequests},
    Target{"search_reads", FuzzSearchReads},
    Target{"search_writes", FuzzSearchWrites},
    Target{"segment", FuzzSegment},
    Target{"times", FuzzTimes},
    Target{"xgboost", FuzzXgboost},
};

}  // namespace manx::fuzz
