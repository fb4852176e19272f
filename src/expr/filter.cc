#include "expr/filter.h"

#include <algorithm>
#include <utility>

#include "base/names.h"
#include "base/text.h"
#include "expr/program.h"

namespace manx::expr {

struct Filter::Compiled {
  Program program;
  std::vector<std::size_t> field_by_variable;
  std::vector<std::size_t> fields_read;
};

Filter::Filter(std::shared_ptr<const Compiled> compiled) : compiled_(std::move(compiled)) {}

Result<Filter> Filter::Compile(std::string_view text, std::span<const Field> fields) {
  std::vector<std::size_t> field_by_variable;
  const auto resolve = [&](std::span<const std::string> path) -> Result<Variable> {
    // A field's own name may have dots in it.
    std::string name = path[0];
    for (const std::string& part : path.subspan(1)) name.append(".").append(part);
    const auto field = std::ranges::find(fields, name, &Field::name);
    if (field == fields.end())
      return InvalidArgument("unknown field {}{}", Quote(name), Suggest(name, NamesOf(fields)));
    field_by_variable.push_back(static_cast<std::size_t>(field - fields.begin()));
    return Variable{.type = field->type};
  };
  MANX_ASSIGN(Program program, Program::CompileCondition(text, resolve));

  std::vector<std::size_t> fields_read = field_by_variable;
  std::ranges::sort(fields_read);
  fields_read.erase(std::unique(fields_read.begin(), fields_read.end()), fields_read.end());
  return Filter(std::make_shared<const Compiled>(
      Compiled{std::move(program), std::move(field_by_variable), std::move(fields_read)}));
}

void Filter::Select(std::span<const Column> columns, std::size_t begin, std::size_t end,
                    std::vector<std::uint32_t>& rows) const {
  // Kept between calls, since an allocation would be a good part of the cost for one event.
  thread_local std::vector<const Column*> by_variable;
  by_variable.clear();
  for (const std::size_t field : compiled_->field_by_variable) by_variable.push_back(&columns[field]);
  compiled_->program.Select({.columns = by_variable}, begin, end, rows);
}

std::span<const std::size_t> Filter::fields_read() const { return compiled_->fields_read; }

}  // namespace manx::expr
