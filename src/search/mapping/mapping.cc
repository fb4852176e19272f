#include "search/mapping/mapping.h"

#include <algorithm>

#include "search/mapping/mapping_editor.h"
#include "search/name_pattern.h"

namespace manx::search {
namespace {

// Writes a mapping's tree, with each level in the order of its names.
class TreeWriter {
 public:
  TreeWriter(const std::vector<Field>& fields, const std::vector<ObjectField>& objects, JsonWriter& out) : out_(out) {
    for (const Field& field : fields) NodeOf(field.name).field = &field;
    for (std::size_t i = 1; i < objects.size(); ++i) NodeOf(objects[i].name).object = &objects[i];
  }

  void WriteMembers(const ObjectField& object) {
    if (object.dynamic != Dynamic::kInherit) {
      out_.Key("dynamic").String(object.dynamic == Dynamic::kAdd      ? "true"
                                 : object.dynamic == Dynamic::kIgnore ? "false"
                                                                      : "strict");
    }
    if (!object.enabled) out_.Key("enabled").Bool(false);
    WriteChildren("properties", object.name);
  }

 private:
  struct Node {
    const Field* field = nullptr;
    const ObjectField* object = nullptr;
  };

  Node& NodeOf(std::string_view name) {
    const std::size_t dot = name.rfind('.');
    return children_[name.substr(0, dot == std::string_view::npos ? 0 : dot)][name.substr(dot + 1)];
  }

  void WriteChildren(std::string_view key, std::string_view parent) {
    if (!children_.contains(parent)) return;
    out_.Key(key).BeginObject();
    for (const auto& [name, node] : children_[parent]) {
      out_.Key(name).BeginObject();
      if (node.field != nullptr) {
        out_.Key("type").String(node.field->type_name);
        const auto& parameters = node.field->parameters;
        if (parameters.contains("search_analyzer") && !parameters.contains("analyzer"))
          out_.Key("analyzer").String("default");
        for (const auto& [parameter, json] : parameters) out_.Key(parameter).Raw(json);
        WriteChildren("fields", node.field->name);
      } else {
        if (!children_.contains(node.object->name)) out_.Key("type").String("object");
        WriteMembers(*node.object);
      }
      out_.EndObject();
    }
    out_.EndObject();
  }

  JsonWriter& out_;
  std::map<std::string_view, std::map<std::string_view, Node>> children_;
};

}  // namespace

Result<std::shared_ptr<const Mapping>> Mapping::Create(std::string_view mappings, std::string_view analysis) {
  MANX_ASSIGN(Setting definitions, Setting::Parse(analysis));
  MANX_ASSIGN(Analyzers analyzers, Analyzers::Parse(std::move(definitions)));
  MANX_ASSIGN(const Setting root, Setting::Parse(mappings));
  auto mapping = std::make_shared<Mapping>();
  mapping->analyzers_ = std::make_shared<const Analyzers>(std::move(analyzers));
  MANX_TRY(MappingEditor(*mapping).Merge(root, /*is_new=*/true));
  return mapping;
}

Result<std::shared_ptr<const Mapping>> Mapping::Merged(std::string_view mappings) const {
  MANX_ASSIGN(const Setting root, Setting::Parse(mappings));
  auto mapping = std::make_shared<Mapping>(*this);
  MANX_TRY(MappingEditor(*mapping).Merge(root, /*is_new=*/false));
  return mapping;
}

// Three lines of JSON: the analysis settings, the mappings, and the fields' names in the order of their ids.
std::string Mapping::Encode() const {
  Buffer bytes(analyzers_->definitions().ToJson() + "\n");
  JsonWriter tree(bytes);
  Write(tree);
  bytes.Append('\n');
  JsonWriter names(bytes);
  names.BeginArray();
  for (const Field& field : fields_) names.String(field.name);
  names.EndArray();
  return std::string(bytes.view());
}

Result<std::shared_ptr<const Mapping>> Mapping::Decode(std::string_view bytes) {
  const auto corrupt = [](std::string_view why) {
    return Fail(ErrorCode::kCorrupt, "a stored mapping is damaged: {}", why);
  };
  if (std::ranges::count(bytes, '\n') != 2) return corrupt("it does not have three lines");
  const std::size_t first = bytes.find('\n');
  const std::size_t second = bytes.rfind('\n');
  const auto created = Create(bytes.substr(first, second - first), bytes.substr(0, first));
  if (!created) return corrupt(created.error().message);
  const Result<Setting> names = Setting::Parse(bytes.substr(second));
  const Mapping& by_name = **created;
  if (!names || names->children.size() != by_name.fields_.size()) return corrupt("its ids do not fit its fields");

  auto mapping = std::make_shared<Mapping>(by_name);
  constexpr auto kUnset = static_cast<FieldId>(-1);
  std::vector<FieldId> stored_ids(by_name.fields_.size(), kUnset);
  for (FieldId id = 0; id < stored_ids.size(); ++id) {
    const Field* field = by_name.Find(names->children[id].text);
    if (field == nullptr || stored_ids[field->id] != kUnset) return corrupt("its ids do not fit its fields");
    stored_ids[field->id] = id;
    mapping->fields_[id] = *field;
    mapping->places_[field->name].index = id;
  }
  for (Field& field : mapping->fields_) {
    field.id = stored_ids[field.id];
    for (FieldId& subfield : field.subfields) subfield = stored_ids[subfield];
  }
  if (mapping->protection_) mapping->protection_->container_field = stored_ids[mapping->protection_->container_field];
  return mapping;
}

void Mapping::Write(JsonWriter& out) const {
  out.BeginObject();
  if (!meta_.empty()) out.Key("_meta").Raw(meta_);
  if (date_detection_) out.Key("date_detection").Bool(*date_detection_);
  TreeWriter(fields_, objects_, out).WriteMembers(objects_.front());
  out.EndObject();
}

const Mapping::Place* Mapping::Locate(std::string_view name) const {
  const auto found = places_.find(name);
  return found == places_.end() ? nullptr : &found->second;
}

const Field* Mapping::Find(std::string_view name) const {
  const Place* place = Locate(name);
  return place == nullptr || place->is_object ? nullptr : &fields_[place->index];
}

std::vector<const Field*> Mapping::Match(std::string_view pattern) const {
  std::vector<const Field*> found;
  for (const Field& field : fields_) {
    if (NameFits(pattern, field.name)) found.push_back(&field);
  }
  return found;
}

}  // namespace manx::search
