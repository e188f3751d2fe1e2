#include "cli/csv/batches.h"
#include "cli/csv/writer.h"
#include "format/text_sink.h"
#include "predict/matching.h"
#include "targets.h"

namespace firkin::fuzz {
namespace {

/// Takes named columns, nameless ones, documents or anything, and answers nothing.
class Taker final : public csv::Model {
 public:
  explicit Taker(unsigned kind) {
    if (kind == 0) inputs_ = {3, {"age", "Größe", "city"}};
    if (kind == 1) inputs_.width = 3;
    if (kind == 2) inputs_ = {.width = 1, .documents = true};
  }

  std::optional<std::size_t> features() const override { return inputs_.width; }
  const std::vector<std::string>& feature_names() const override { return inputs_.names; }
  predict::Sources match(const std::vector<std::string>& names) const override {
    return predict::match_names(inputs_, names);
  }
  bool takes_documents() const override { return inputs_.documents; }
  bool is_category(std::string_view text) const override { return text == "Köln" || text == "NA"; }
  bool couples_rows() const override { return false; }
  bool has(Method /*method*/) const override { return false; }
  const std::vector<Labels>& classes() const override { return classes_; }
  Table run(Method /*method*/, const Rows& /*rows*/,
            const std::vector<std::string>& /*header*/) override {
    return {};
  }

 private:
  predict::Inputs inputs_;
  std::vector<Labels> classes_;
};

/// The first byte chooses the model and the options.
void run_csv(std::string_view input) {
  if (input.empty()) return;
  const auto choice = static_cast<unsigned char>(input[0]);
  input.remove_prefix(1);
  const Taker model(choice & 3);
  csv::Hints hints;
  if ((choice & 4) != 0) hints.header = (choice & 8) != 0;
  if ((choice & 16) != 0) hints.columns = {"age", "2-3"};
  csv::TextStream stream(
      [&](std::span<char> to) {
        const std::size_t count = input.copy(to.data(), to.size());
        input.remove_prefix(count);
        return count;
      },
      (choice & 32) != 0 ? "cp1252" : "");
  const csv::Layout layout = csv::find_layout(stream, model, hints);
  csv::Batches batches(stream, layout, model, 0);
  TextSink sink;
  csv::RowWriter writer(sink, {"text"}, (choice & 64) != 0);
  while (batches.next()) {
    const Rows& rows = batches.rows();
    for (const Cell& cell : std::get<std::span<const Cell>>(rows.data)) writer.add_text(cell.text);
    for (std::size_t column = 0; column < rows.columns; ++column)
      batches.located(InputError("", rows.count - 1, column, "it is text"));
  }
  writer.flush();
}

Seeds seed_csv(const std::string& bytes) {
  Seeds seeds;
  for (char choice = 0; choice < 4 && bytes.starts_with("csv:"); ++choice)
    seeds.push_back(choice + bytes.substr(4));
  return seeds;
}

}  // namespace

std::vector<Target> csv_targets() { return {{"csv", run_csv, seed_csv}}; }

}  // namespace firkin::fuzz
