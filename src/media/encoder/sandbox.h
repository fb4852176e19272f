#pragma once

#include <cstdint>
#include <filesystem>

namespace manx::media::encoder {

// For this thread, and the threads and processes that it starts.
void LowerPriority();

// Holds this process and its children to `memory_bytes` each, and files of `file_bytes`. Where the
// kernel can, it also denies them sockets, and all files but the system's and those under `folder`. Call it before any
// thread starts.
void EnterSandbox(const std::filesystem::path& folder, std::uint64_t memory_bytes, std::uint64_t file_bytes);

}  // namespace manx::media::encoder
