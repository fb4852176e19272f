// Everything that a segment answers, against the documents that it was made from.

#include <set>

#include "search/segment/merge.h"
#include "search/segment/posting_cursor.h"
#include "search/segment/test_documents.h"
#include "search/segment/verify.h"
#include "storage/faulty_file_system.h"

namespace manx::search {
namespace {

using Documents = std::vector<PlainDocument>;
using Positions = std::vector<std::uint32_t>;
using Postings = std::map<DocId, Positions>;
using Terms = std::map<std::string, Postings>;

class Checker {
 public:
  Checker(const Segment& segment, const Documents& documents, DocumentMaker& maker)
      : segment_(segment), documents_(documents), maker_(maker), some_(segment.doc_count()) {
    // Stretches without a member let counting skip blocks.
    for (DocId doc = 0; doc < some_.size(); ++doc) {
      if (doc % 1000 < 600 && maker_.Below(3) == 0) some_.Set(doc);
    }
  }

  void CheckAll() {
    ASSERT_EQ(segment_.doc_count(), documents_.size());
    CheckStored();
    std::uint64_t bytes = segment_.bytes().sources + segment_.bytes().ids + segment_.bytes().versions;
    for (FieldId id = 0; id <= DocumentMaker::kFieldEnd && !testing::Test::HasFailure(); ++id) {
      SCOPED_TRACE(fmt::format("field {}", id));
      CheckField(id);
      if (segment_.Field(id) != nullptr) bytes += segment_.Field(id)->bytes().total();
    }
    EXPECT_LT(segment_.file_bytes() - bytes, 3000U);
    EXPECT_EQ(segment_.file_bytes() - bytes, segment_.bytes().other);
  }

 private:
  void CheckStored() {
    std::map<std::string, DocId> latest;
    for (DocId doc = 0; doc < documents_.size(); ++doc) {
      const PlainDocument& document = documents_[doc];
      Buffer text("kept");
      segment_.Prefetch(doc);
      segment_.AppendId(doc, text);
      Must(segment_.AppendSource(doc, text));
      ASSERT_EQ(text.view(), "kept" + document.id + document.source);
      ASSERT_EQ(segment_.Version(doc), document.version);
      ASSERT_EQ(segment_.SeqNo(doc), document.seq_no);
      latest[document.id] = doc;
    }
    for (const auto& [id, doc] : latest) ASSERT_EQ(segment_.FindId(id), doc);
    EXPECT_EQ(segment_.FindId("document-"), std::nullopt);
  }

  void CheckField(FieldId id) {
    Bitmap present(some_.size());
    Terms terms;
    std::vector<PlainField> contents(documents_.size());
    for (DocId doc = 0; doc < documents_.size(); ++doc) {
      if (!documents_[doc].fields.contains(id)) continue;
      present.Set(doc);
      contents[doc] = documents_[doc].fields.at(id);
      for (const auto& [term, position] : contents[doc].tokens) terms[term][doc].push_back(position);
    }
    const SegmentField* field = segment_.Field(id);
    ASSERT_EQ(field != nullptr, present.Count() > 0);
    if (field == nullptr) return;
    ASSERT_EQ(field->kind(), contents[present.Next(0)].kind);
    Bitmap marked = some_;
    field->MarkPresent(marked);
    ASSERT_EQ(marked, WithSome(present));
    ASSERT_EQ(field->present_count(), present.Count());

    std::vector<std::vector<std::int64_t>> values(documents_.size());
    std::int64_t ordinal = 0;
    for (const auto& [term, postings] : terms) {
      for (const auto& posting : postings) values[posting.first].push_back(ordinal);
      ++ordinal;
    }
    const bool is_text = field->kind() == FieldKind::kText;
    SegmentField::Totals totals[2];
    for (DocId doc = 0; doc < documents_.size(); ++doc) {
      if (field->kind() == FieldKind::kNumber) values[doc] = contents[doc].numbers;
      std::ranges::sort(values[doc]);
      const std::size_t count = is_text ? contents[doc].tokens.size() : values[doc].size();
      ASSERT_EQ(field->Has(doc), present.Test(doc));
      ASSERT_EQ(field->TokenCount(doc), count);
      ASSERT_TRUE(!is_text || field->norms()[doc] == NormOfLength(contents[doc].norm_length));
      totals[some_.Test(doc) ? 1 : 0].doc_count += count > 0 ? 1 : 0;
      totals[some_.Test(doc) ? 1 : 0].token_count += count;
    }
    EXPECT_EQ(field->totals().doc_count, totals[0].doc_count + totals[1].doc_count);
    EXPECT_EQ(field->totals().token_count, totals[0].token_count + totals[1].token_count);
    EXPECT_EQ(field->TotalsWithin(some_).doc_count, totals[1].doc_count);
    EXPECT_EQ(field->TotalsWithin(some_).token_count, totals[1].token_count);
    CheckTerms(*field, terms);
    CheckSeeks(*field, terms);
    if (!is_text) CheckColumn(*field, values);
  }

  void CheckTerms(const SegmentField& field, const Terms& terms) {
    ASSERT_EQ(field.terms().size(), terms.size());
    TermCursor cursor(field.terms());
    std::uint32_t ordinal = 0;
    std::string_view before;
    for (const auto& [term, postings] : terms) {
      ASSERT_TRUE(cursor.Next());
      ASSERT_EQ(cursor.term(), term);
      ASSERT_TRUE(before.starts_with(cursor.term().substr(0, cursor.shared_bytes())));
      Buffer text;
      field.terms().AppendTerm(ordinal, text);
      ASSERT_EQ(text.view(), term);
      const TermInfo found = field.terms().Find(term).value();
      ASSERT_EQ(found.ordinal, ordinal);
      ASSERT_EQ(cursor.ordinal(), ordinal++);
      CheckBlocks(field, found, postings);
      CheckWalk(field, cursor.info(), postings);
      if (testing::Test::HasFailure()) FAIL() << "in the postings of term " << found.ordinal;
      before = term;
    }
    EXPECT_FALSE(cursor.Next());
  }

  void CheckSeeks(const SegmentField& field, const Terms& terms) {
    const TermDictionary& dictionary = field.terms();
    std::vector<std::string> sorted;
    for (const auto& term : terms) sorted.push_back(term.first);
    TermCursor cursor(dictionary);
    for (int round = 0; round < 400; ++round) {
      const std::size_t near = cursor.ordinal() + maker_.Below(40);
      std::string wanted = near < sorted.size() && round % 2 == 0 ? sorted[near] : maker_.Term();
      if (maker_.Below(3) == 0) wanted.resize(maker_.Below(wanted.size() + 3), "\0b\xFF"[round % 3]);
      ASSERT_EQ(dictionary.Find(wanted).has_value(), terms.contains(wanted));
      const auto ordinal = static_cast<std::uint32_t>(std::ranges::lower_bound(sorted, wanted) - sorted.begin());
      ASSERT_EQ(cursor.Seek(wanted), ordinal < sorted.size());
      ASSERT_EQ(cursor.ordinal(), ordinal);
      if (ordinal == sorted.size()) continue;
      ASSERT_EQ(cursor.term(), sorted[ordinal]);
      ASSERT_EQ(PostingCursor(field, cursor.info()).Advance(0), terms.at(sorted[ordinal]).begin()->first);
    }
  }

  using Pairs = std::set<std::pair<int, int>>;
  static void CheckImpacts(std::span<const Impact> impacts, const Pairs& pairs) {
    std::vector<std::pair<int, int>> unbeaten;
    for (const auto& pair : pairs) {
      const auto beats = [&](const auto& other) {
        return other != pair && other.first >= pair.first && other.second <= pair.second;
      };
      if (std::ranges::none_of(pairs, beats)) unbeaten.push_back(pair);
    }
    std::vector<std::pair<int, int>> stored;
    for (const Impact impact : impacts) stored.emplace_back(impact.capped_frequency, impact.norm);
    EXPECT_EQ(stored, unbeaten);
  }

  // Backwards, which makes each step a jump.
  void CheckBlocks(const SegmentField& field, const TermInfo& term, const Postings& postings) {
    const bool is_text = field.kind() == FieldKind::kText;
    PostingCursor cursor(field, term);
    ASSERT_EQ(cursor.doc_count(), postings.size());
    if (maker_.Below(2) == 0) cursor.Advance(kNoMoreDocs);
    const std::span<const Impact> term_impacts = cursor.TermImpacts();
    auto expected = postings.rbegin();
    Pairs term_pairs;
    Positions positions;
    Bitmap all(some_.size());
    for (std::uint32_t block = cursor.block_count(); block-- > 0;) {
      ASSERT_EQ(cursor.BlockLast(block), expected->first);
      ASSERT_EQ(cursor.FindBlock(expected->first, maker_.Below(block + 1)), block);
      ASSERT_EQ(cursor.FindBlock(expected->first + 1, maker_.Below(block + 1)), block + 1);
      cursor.MoveToBlock(block);
      Pairs pairs;
      for (auto index = static_cast<std::uint32_t>(cursor.Docs().size()); index-- > 0; ++expected) {
        const DocId doc = cursor.Docs()[index];
        ASSERT_EQ(doc, expected->first);
        const std::uint32_t frequency = cursor.Frequencies()[index];
        ASSERT_EQ(frequency, is_text ? expected->second.size() : 1);
        pairs.emplace(std::min(frequency, 255U), is_text ? field.norms()[doc] : 1);
        all.Set(doc);
        if (!is_text) continue;
        cursor.Positions(index, positions);
        ASSERT_EQ(positions, expected->second);
      }
      CheckImpacts(cursor.BlockImpacts(block), pairs);
      term_pairs.merge(pairs);
    }
    ASSERT_EQ(all.Count(), postings.size());
    CheckImpacts(term_impacts, term_pairs);

    Bitmap marked[2] = {some_, some_};
    cursor.MarkAll(marked[0]);
    MarkTerm(field, term, marked[1]);
    ASSERT_EQ(marked[0], WithSome(all));
    ASSERT_EQ(marked[1], WithSome(all));
    all.Intersect(some_);
    ASSERT_EQ(cursor.CountWithin(some_), all.Count());
    ASSERT_EQ(CountTermWithin(field, term, some_), all.Count());
  }

  void CheckWalk(const SegmentField& field, const TermInfo& term, const Postings& postings) {
    PostingCursor cursor(field, term);
    Positions positions;
    DocId doc = cursor.Advance(0);
    for (auto expected = postings.begin(); expected != postings.end();) {
      ASSERT_EQ(doc, expected->first);
      ASSERT_EQ(cursor.Advance(0), doc);
      if (field.kind() == FieldKind::kText && maker_.Below(2) == 0) {
        cursor.Positions(positions);
        ASSERT_EQ(positions, expected->second);
        ASSERT_EQ(cursor.Frequency(), positions.size());
      }
      const DocId target = doc + 1 + (maker_.Below(2) == 0 ? 0 : maker_.Below(1U << maker_.Below(10)));
      expected = postings.lower_bound(target);
      doc = target == doc + 1 ? cursor.Next() : cursor.Advance(target);
    }
    ASSERT_EQ(doc, kNoMoreDocs);
    ASSERT_EQ(cursor.Next(), kNoMoreDocs);
    ASSERT_EQ(cursor.Advance(0), kNoMoreDocs);
  }

  void CheckColumn(const SegmentField& field, const std::vector<std::vector<std::int64_t>>& values) {
    const ValueColumn& column = field.column();
    std::vector<std::int64_t> all;
    for (DocId doc = 0; doc < values.size(); ++doc) {
      std::vector<std::int64_t> stored;
      for (auto [index, end] = column.RangeOf(doc); index < end; ++index) stored.push_back(column.values()[index]);
      ASSERT_EQ(stored, values[doc]);
      all.insert(all.end(), stored.begin(), stored.end());
    }
    EXPECT_EQ(column.dense(), std::ranges::all_of(values, [](const auto& own) { return own.size() == 1; }));
    EXPECT_EQ(column.min(), std::ranges::min(all));
    EXPECT_EQ(column.max(), std::ranges::max(all));

    const auto expect = [&](const auto& mark, const auto& fits) {
      Bitmap expected = some_;
      for (DocId doc = 0; doc < values.size(); ++doc) {
        if (std::ranges::any_of(values[doc], fits)) expected.Set(doc);
      }
      Bitmap marked = some_;
      mark(marked);
      ASSERT_EQ(marked, expected);
    };
    const auto pick = [&] { return maker_.Below(4) == 0 ? maker_.Number() : all[maker_.Below(all.size())]; };
    for (std::uint32_t round = 0; round < 16; ++round) {
      const std::int64_t low = round == 0 ? std::numeric_limits<std::int64_t>::min() : pick();
      const std::int64_t high = round == 0 ? std::numeric_limits<std::int64_t>::max() : pick();
      expect([&](Bitmap& docs) { column.MarkRange(low, high, docs); },
             [&](std::int64_t value) { return low <= value && value <= high; });
      std::set<std::int64_t> set;
      for (std::uint32_t left = round * round / 2; left > 0; --left) set.insert(pick());
      const auto is_in_set = [&](std::int64_t value) { return set.contains(value); };
      expect([&](Bitmap& docs) { column.MarkSet(std::vector(set.begin(), set.end()), docs); }, is_in_set);
    }
  }

  [[nodiscard]] Bitmap WithSome(Bitmap docs) const {
    docs.Unite(some_);
    return docs;
  }

  const Segment& segment_;
  const Documents& documents_;
  DocumentMaker& maker_;
  Bitmap some_;
};

TEST(SegmentModel, HoldsWhatWasAdded) {
  const ScratchFolder folder;
  std::uint64_t seed = 0;
  for (const std::size_t count : {0, 1, 2, 63, 64, 127, 128, 129, 256, 700, 1500, 4000}) {
    SCOPED_TRACE(++seed);
    DocumentMaker maker(seed);
    const Documents documents = maker.Make(count);
    const SegmentBuilder builder = BuilderOf(documents);
    for (DocId doc = 0; doc < count; ++doc) {
      const StoredDocument stored = builder.Stored(doc);
      const PlainDocument& plain = documents[doc];
      ASSERT_TRUE(std::tie(stored.id, stored.version, stored.seq_no, stored.source) ==
                  std::tie(plain.id, plain.version, plain.seq_no, plain.source));
    }
    const storage::Path file = folder.path() / "segment";
    Must(builder.Write(storage::MachineFiles(), file));
    const auto segment = Must(Segment::Open(file, storage::MapMachineFile));
    Must(storage::MachineFiles().Remove(file));
    EXPECT_TRUE(segment->file().bytes() == builder.ToBytes().view());
    Must(VerifyStructure(segment->file().bytes(), "built"));
    Checker(*segment, documents, maker).CheckAll();
  }
}

TEST(SegmentModel, MergesKeepTheLiveDocumentsInOrder) {
  for (std::uint64_t seed = 1; seed <= 8; ++seed) {
    SCOPED_TRACE(seed);
    DocumentMaker maker(seed);
    storage::FaultyFileSystem files;
    Must(files.CreateFolder("/index"));
    // Each round merges the last one's result with new segments.
    std::vector<std::shared_ptr<const Segment>> segments;
    std::vector<Documents> contents;
    for (int round = 0; round < 2; ++round) {
      for (std::uint32_t left = 1 + maker.Below(4); left > 0; --left) {
        segments.push_back(SegmentOf(contents.emplace_back(maker.Make(maker.Below(4U << maker.Below(10))))));
      }
      std::vector<Bitmap> live(segments.size());
      std::vector<MergeInput> inputs;
      std::vector<std::vector<DocId>> moves(segments.size());
      Documents kept;
      for (std::size_t input = 0; input < segments.size(); ++input) {
        const std::uint32_t live_percent = std::array{100, 100, 95, 50, 0}[maker.Below(5)];
        live[input] = Bitmap(segments[input]->doc_count());
        for (DocId doc = 0; doc < live[input].size(); ++doc) {
          const bool lives = maker.Below(100) < live_percent;
          moves[input].push_back(lives ? static_cast<DocId>(kept.size()) : kNoMoreDocs);
          if (lives) live[input].Set(doc);
          if (lives) kept.push_back(contents[input][doc]);
        }
        inputs.push_back({segments[input].get(), live_percent == 100 ? nullptr : &live[input]});
      }
      const DocMap map = Must(MergeSegments(inputs, files, "/index/merged", false));
      ASSERT_EQ(map.doc_count(), kept.size());
      for (std::size_t input = 0; input < moves.size(); ++input) {
        for (DocId doc = 0; doc < moves[input].size(); ++doc) ASSERT_EQ(map.Map(input, doc), moves[input][doc]);
      }
      files.CutPower(seed);
      files.Restore();
      segments = {Must(Segment::Open("/index/merged", storage::CopyingMapper(files)))};
      contents = {kept};
      Must(VerifyStructure(segments.front()->file().bytes(), "merged"));
      Checker(*segments.front(), kept, maker).CheckAll();
      // Small segments' sources are compressed anew, so nothing tells the result from a segment built in one go.
      EXPECT_TRUE(segments.front()->file().bytes() == BuilderOf(kept).ToBytes().view());
    }
  }
}

}  // namespace
}  // namespace manx::search
