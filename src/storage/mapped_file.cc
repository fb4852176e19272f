#include "storage/mapped_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <utility>

#include "storage/system_calls.h"

namespace manx::storage {
namespace {

class Mapping final : public MappedFile {
 public:
  Mapping(void* start, std::size_t size) : start_(static_cast<char*>(start)), size_(size) {}
  Mapping(const Mapping&) = delete;
  Mapping& operator=(const Mapping&) = delete;
  ~Mapping() override { munmap(start_, size_); }

  [[nodiscard]] std::string_view bytes() const override { return {start_, size_}; }

  void Release(std::string_view part) const override {
    const auto page_bytes = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
    const auto offset = static_cast<std::size_t>(part.data() - start_);
    const std::size_t lead = offset % page_bytes;
    madvise(start_ + offset - lead, part.size() + lead, MADV_DONTNEED);
  }

 private:
  char* const start_;
  const std::size_t size_;
};

class Copy final : public MappedFile {
 public:
  explicit Copy(Buffer bytes) : bytes_(std::move(bytes)) {}

  [[nodiscard]] std::string_view bytes() const override { return bytes_.view(); }
  void Release(std::string_view /*part*/) const override {}

 private:
  const Buffer bytes_;
};

Result<std::unique_ptr<const MappedFile>> MapDescriptor(int descriptor, const Path& file) {
  struct stat status{};
  if (fstat(descriptor, &status) != 0) return SystemError("map", file);
  const auto size = static_cast<std::size_t>(status.st_size);
  if (size == 0) return HoldInMemory({});
  void* start = mmap(nullptr, size, PROT_READ, MAP_SHARED, descriptor, 0);
  if (start == MAP_FAILED) return SystemError("map", file);
  return std::make_unique<const Mapping>(start, size);
}

}  // namespace

Result<std::unique_ptr<const MappedFile>> MapMachineFile(const Path& file) {
  const int descriptor = open(file.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return SystemError("map", file);
  auto mapped = MapDescriptor(descriptor, file);
  close(descriptor);
  return mapped;
}

FileMapper CopyingMapper(FileSystem& files) {
  return [&files](const Path& file) { return files.ReadWhole(file).map(HoldInMemory); };
}

std::unique_ptr<const MappedFile> HoldInMemory(Buffer bytes) { return std::make_unique<const Copy>(std::move(bytes)); }

}  // namespace manx::storage
