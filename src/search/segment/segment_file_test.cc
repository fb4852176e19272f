// Damage, failing disks, and what merges do with compressed sources.

#include "search/segment/merge.h"
#include "search/segment/output.h"
#include "search/segment/source_store.h"
#include "search/segment/test_documents.h"
#include "search/segment/verify.h"
#include "storage/faulty_file_system.h"

namespace manx::search {
namespace {

using testing::HasSubstr;

bool IsRefusedAsDamaged(std::string_view bytes) {
  const auto opened = Segment::FromBytes(Buffer(bytes), "7.segment");
  return !opened && opened.error().code == ErrorCode::kCorrupt &&
         opened.error().message.starts_with("7.segment is damaged: ");
}

TEST(SegmentFile, EveryChangedBitAndEveryTruncationIsNoticed) {
  std::string bytes(BuilderOf(DocumentMaker(1).Make(5)).ToBytes().view());
  ASSERT_FALSE(IsRefusedAsDamaged(bytes));
  for (std::size_t offset = 0; offset < bytes.size(); ++offset) {
    ASSERT_TRUE(IsRefusedAsDamaged(std::string_view(bytes).substr(0, offset))) << offset;
    const char original = bytes[offset];
    for (int bit = 0; bit < 8; ++bit) {
      bytes[offset] = static_cast<char>(original ^ 1 << bit);
      ASSERT_TRUE(IsRefusedAsDamaged(bytes)) << offset;
    }
    bytes[offset] = original;
  }
  EXPECT_TRUE(IsRefusedAsDamaged(bytes + '\0'));
}

TEST(SegmentFile, TheStructureOfAFileWithAWrongOffsetIsRefused) {
  const Buffer sound = BuilderOf(DocumentMaker(1).Make(5)).ToBytes();
  const std::size_t footer = sound.size() - sizeof(std::uint64_t) - sizeof(SegmentFooter);
  const std::size_t ids = footer - LoadBytes<SegmentFooter>(sound.data() + footer).field_count * sizeof(FieldRecord);
  for (const std::size_t place :
       {footer + offsetof(SegmentFooter, sources.frames.blocks), footer + offsetof(SegmentFooter, sources.groups),
        ids + offsetof(FieldRecord, postings), ids + offsetof(FieldRecord, terms), ids + offsetof(FieldRecord, present),
        ids + offsetof(FieldRecord, term_index), ids + offsetof(FieldRecord, values.data)}) {
    Buffer bytes(sound.view());
    bytes.data()[place + 3] = 1;
    EXPECT_THAT(MessageOf(VerifyStructure(bytes.view(), "7.segment")), HasSubstr("7.segment is damaged")) << place;
  }
}

TEST(SegmentFile, AnotherFormatIsNamed) {
  Buffer bytes = SegmentBuilder().ToBytes();
  bytes.data()[kSegmentMagic.size()] = 9;
  bytes.Truncate(bytes.size() - sizeof(std::uint64_t));
  PutFixed(bytes, ExtendChecksum(0, bytes.view()));
  EXPECT_EQ(MessageOf(Segment::FromBytes(std::move(bytes), "7.segment")),
            "7.segment has segment format 9, and this program reads format 1");
}

TEST(SegmentFile, MissingEmptyAndDamagedFilesAreNamed) {
  const ScratchFolder folder;
  const storage::Path file = folder.path() / "7.segment";
  EXPECT_EQ(Segment::Open(file, storage::MapMachineFile).error().code, ErrorCode::kNotFound);
  Must(storage::MachineFiles().Replace(file, ""));
  EXPECT_THAT(MessageOf(Segment::Open(file, storage::MapMachineFile)), HasSubstr(file.string() + " is damaged"));

  const Buffer bytes = BuilderOf(DocumentMaker(2).Make(6000)).ToBytes();
  ASSERT_GT(bytes.size(), 2 * kChecksumChunkBytes);
  for (std::size_t offset = 100; offset < bytes.size(); offset += kChecksumChunkBytes) {
    std::string damaged(bytes.view());
    damaged[offset] = static_cast<char>(~damaged[offset]);
    Must(storage::MachineFiles().Replace(file, damaged));
    EXPECT_THAT(MessageOf(Segment::Open(file, storage::MapMachineFile)), HasSubstr(file.string() + " is damaged"));
  }
}

TEST(SegmentFile, AFailedWriteLeavesNoFileAndCanBeRepeated) {
  const SegmentBuilder builder = BuilderOf(DocumentMaker(3).Make(3000));
  const auto input = Must(Segment::FromBytes(builder.ToBytes()));
  const MergeInput inputs[] = {{input.get()}};
  for (const bool merges : {false, true}) {
    storage::FaultyFileSystem files;
    Must(files.CreateFolder("/index"));
    int change = 1;
    for (;; ++change) {
      files.FailChange(change);
      if (merges ? MergeSegments(inputs, files, "/index/7", false).has_value()
                 : builder.Write(files, "/index/7").has_value()) {
        break;
      }
      EXPECT_THAT(Must(files.List("/index")), testing::IsEmpty());
    }
    EXPECT_GT(change, 3);
    files.CutPower(1);
    files.Restore();
    EXPECT_TRUE(Must(files.ReadWhole("/index/7")).view() == input->file().bytes());
  }
}

TEST(SegmentFile, ACancelledMergeLeavesNoFile) {
  storage::FaultyFileSystem files;
  Must(files.CreateFolder("/index"));
  const auto segment = SegmentOf(DocumentMaker(4).Make(10));
  const MergeInput inputs[] = {{segment.get()}};
  EXPECT_EQ(MergeSegments(inputs, files, "/index/7", true).error().code, ErrorCode::kUnavailable);
  EXPECT_THAT(Must(files.List("/index")), testing::IsEmpty());
}

TEST(SegmentFile, SourcesThatTeachADictionaryNothingComeBack) {
  DocumentMaker maker(6);
  std::string noise(300'000, '\0');
  for (char& byte : noise) byte = static_cast<char>(maker.Below(256));
  const std::string same(300'000, 'a');
  // So many copies of the first text, and then the second.
  const std::tuple<std::size_t, std::string, std::string> shapes[] = {
      {0, "", same},    {4, noise, same},    {40, noise, ""},
      {5000, "", same}, {5000, "{}", noise}, {3000, same.substr(0, 99), ""}};
  for (const auto& [count, common, last] : shapes) {
    std::vector<PlainDocument> documents(count, {.source = common});
    documents.push_back({.source = last});
    const auto segment = SegmentOf(documents);
    Must(VerifyStructure(segment->file().bytes(), "built"));
    for (DocId doc = 0; doc < documents.size(); ++doc) {
      Buffer source;
      Must(segment->AppendSource(doc, source));
      ASSERT_TRUE(source.view() == documents[doc].source) << doc << " of " << count;
    }
  }
}

TEST(SegmentFile, MergesCopyLargeGroupsOfSourcesAndCompressTheRestAnew) {
  DocumentMaker maker(5);
  std::vector<std::vector<PlainDocument>> contents;
  std::vector<std::shared_ptr<const Segment>> segments;
  for (const std::size_t count : {3, 4, 5000, 0, 2}) {
    auto& documents = contents.emplace_back(count);
    for (PlainDocument& document : documents) {
      for (int word = 0; word < 20; ++word) document.source += maker.Term();
      document.source.resize(2000, ' ');
    }
    segments.push_back(SegmentOf(documents));
  }
  const SourceStore& large = segments[2]->sources();
  ASSERT_FALSE(large.groups().front().dictionary.empty());
  EXPECT_LT(segments[2]->bytes().sources, 5000 * 2000 / 10);

  for (const bool most_live : {true, false}) {
    Bitmap live(5000);
    for (DocId doc = 0; doc < live.size(); ++doc) {
      if ((doc % 10 != 0) == most_live) live.Set(doc);
    }
    std::vector<MergeInput> inputs;
    inputs.reserve(segments.size());
    for (const auto& segment : segments) inputs.push_back({segment.get(), segment == segments[2] ? &live : nullptr});
    storage::FaultyFileSystem files;
    Must(files.CreateFolder("/index"));
    const DocMap map = Must(MergeSegments(inputs, files, "/index/7", false));
    const auto merged = Must(Segment::Open("/index/7", storage::CopyingMapper(files)));
    Must(VerifyStructure(merged->file().bytes(), "merged"));
    for (std::size_t input = 0; input < inputs.size(); ++input) {
      for (DocId doc = 0; doc < contents[input].size(); ++doc) {
        if (map.Map(input, doc) == kNoMoreDocs) continue;
        Buffer source;
        Must(merged->AppendSource(map.Map(input, doc), source));
        ASSERT_EQ(source.view(), contents[input][doc].source);
      }
    }
    ASSERT_EQ(merged->sources().groups().size(), most_live ? 3U : 1U);
    EXPECT_EQ(merged->sources().groups()[most_live ? 1 : 0].dictionary == large.groups().front().dictionary, most_live);
  }
}

}  // namespace
}  // namespace manx::search
