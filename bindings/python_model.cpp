#include "python_model.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <set>

#include "graph/text.h"
#include "predict/matching.h"
#include "streams.h"

namespace firkin {
namespace {

std::vector<std::string> texts_of(nb::handle items) {
  std::vector<std::string> texts;
  for (const nb::handle item : items) texts.push_back(from_str(item));
  return texts;
}

Label label_of(nb::handle value) {
  Label label{Label::Kind::Text, from_str(nb::str(value))};
  if (value.is_none()) label.kind = Label::Kind::None;
  if (PyBool_Check(value.ptr())) {
    label.kind = Label::Kind::Bool;
    label.integer = value.is(nb::bool_(true)) ? 1 : 0;
  } else if (PyLong_Check(value.ptr())) {
    label.kind = Label::Kind::Integer;
  } else if (PyFloat_Check(value.ptr())) {
    label.kind = Label::Kind::Real;
    label.number = PyFloat_AS_DOUBLE(value.ptr());
  }
  return label;
}

std::vector<Labels> labels_of(nb::handle columns) {
  std::vector<Labels> all;
  for (const nb::handle column : columns) {
    Labels& labels = all.emplace_back();
    for (const nb::handle value : column) labels.push_back(label_of(value));
  }
  return all;
}

/// For each column, each cell as its text and its number; either may be None.
nb::list columns_of(const Rows& rows) {
  const auto cells = std::get<std::span<const Cell>>(rows.data);
  nb::list columns;
  for (std::size_t column = 0; column < rows.columns; ++column) {
    nb::list texts, numbers;
    for (std::size_t row = 0; row < rows.count; ++row) {
      const Cell& cell = cells[row * rows.columns + column];
      if (!is_utf8(cell.text)) throw InputError("", row, column, "it is not UTF-8");
      texts.append(to_str(cell.text));
      numbers.append(cell.kind == Cell::Kind::Text ? nb::none()
                                                   : nb::object(nb::float_(cell.number)));
    }
    columns.append(nb::make_tuple(texts, numbers));
  }
  return columns;
}

class PythonModel final : public csv::Model {
 public:
  explicit PythonModel(nb::handle model)
      : model_(share(model)),
        inputs_{nb::cast<std::optional<std::size_t>>(model.attr("width")),
                texts_of(model.attr("names"))},
        methods_(texts_of(model.attr("methods"))),
        classes_(labels_of(model.attr("classes"))) {
    inputs_.documents = nb::cast<bool>(model.attr("takes_documents"));
    for (std::string& word : texts_of(model.attr("categories")))
      categories_.insert(std::move(word));
  }

  std::optional<std::size_t> features() const override { return inputs_.width; }
  const std::vector<std::string>& feature_names() const override { return inputs_.names; }
  std::vector<std::optional<std::size_t>> match(
      const std::vector<std::string>& names) const override {
    return predict::match_names(inputs_, names);
  }
  bool takes_documents() const override { return inputs_.documents; }
  bool is_category(std::string_view text) const override { return categories_.contains(text); }
  // Nothing is known of what the caller's code does with a batch.
  bool couples_rows() const override { return true; }
  bool has(Method method) const override {
    return std::ranges::count(methods_, kMethodNames[std::size_t(method)]) != 0;
  }
  const std::vector<Labels>& classes() const override { return classes_; }
  const std::vector<Labels>& labels(Method method) const override {
    return labels_[std::size_t(method)];
  }

  Table run(Method method, const Rows& rows, const std::vector<std::string>& header) override {
    const nb::gil_scoped_acquire gil;
    nb::list names;
    for (const std::string& name : header)
      names.append(to_str(is_utf8(name) ? name : printable(name)));
    const nb::object answer =
        model_->attr("answer")(kMethodNames[std::size_t(method)], columns_of(rows), names);
    if (nb::hasattr(answer, "cause")) {
      throw InputError("", nb::cast<std::size_t>(answer.attr("row")),
                       nb::cast<std::size_t>(answer.attr("column")),
                       from_str(answer.attr("cause")));
    }
    Table table(rows.count, nb::cast<std::size_t>(answer.attr("width")));
    if (nb::cast<bool>(answer.attr("is_narrow"))) table.type = NumberType::Float32;
    table.values = nb::cast<std::vector<double>>(answer.attr("numbers"));
    const std::vector<Labels>& labels = labels_[std::size_t(method)] =
        labels_of(answer.attr("labels"));
    for (std::size_t row = 0; !labels.empty() && row < rows.count; ++row)
      table.positions.insert(table.positions.end(), table.columns, static_cast<std::int64_t>(row));
    return table;
  }

 private:
  std::shared_ptr<nb::object> model_;
  predict::Inputs inputs_;
  std::vector<std::string> methods_;
  std::vector<Labels> classes_;
  std::set<std::string, std::less<>> categories_;
  std::array<std::vector<Labels>, kMethodNames.size()> labels_;
};

}  // namespace

std::unique_ptr<csv::Model> load_python_model(const std::vector<std::string>& arguments) {
  const nb::gil_scoped_acquire gil;
  nb::list words;
  for (const std::string& word : arguments)
    words.append(own(PyUnicode_DecodeFSDefault(word.c_str())));
  return std::make_unique<PythonModel>(
      nb::module_::import_("firkin._commands.predict").attr("LoadedModel")(*words));
}

}  // namespace firkin
