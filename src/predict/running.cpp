#include <algorithm>
#include <chrono>

#include "format/workers.h"
#include "predict/blocks.h"
#include "predict/lowered.h"
#include "predict/trees/sifting.h"

namespace firkin {
namespace {

using namespace predict;
using Clock = std::chrono::steady_clock;

Table run_block(const Call& call, const Blocks& blocks, std::size_t first, std::size_t count) {
  const Table block = blocks.take(first, count);
  try {
    return call(block);
  } catch (const BadCell& bad) {
    throw blocks.blame(bad, block, first);
  }
}

/// The first rows are timed, since only they can tell whether the rest are worth starting threads.
Table run_blocks(const Call& call, const Blocks& blocks, std::size_t rows,
                 const Execution& execution) {
  constexpr std::chrono::microseconds kWorthAThread{200};
  const std::size_t tried = std::min(blocks.usual_size(), kSieveRows);
  if (rows <= tried) return run_block(call, blocks, 0, rows);
  const auto start = Clock::now();
  Table all = run_block(call, blocks, 0, tried);
  const bool is_long = (Clock::now() - start) / tried * (rows - tried) > kWorthAThread;
  const unsigned threads = threads_for(is_long ? SIZE_MAX : 0, execution.threads);
  if (all.form == Table::Form::Dense) all.values.reserve(rows * all.columns);

  const std::size_t size =
      std::min(blocks.usual_size(), std::bit_ceil((rows - tried + threads - 1) / threads));
  struct Outcome {
    Table table;
    std::exception_ptr error;
  };
  std::vector<Outcome> outcomes(4 * std::size_t{threads});
  const auto work = [&](std::size_t job) {
    const std::size_t first = tried + job * size;
    Outcome& outcome = outcomes[job % outcomes.size()];
    try {
      outcome.table = run_block(call, blocks, first, std::min(size, rows - first));
    } catch (const InputError&) {
      // Kept until its turn, so that the row that is named does not depend on the threads.
      outcome.error = std::current_exception();
    }
  };
  run_jobs((rows - tried + size - 1) / size, threads, outcomes.size(), work, [&](std::size_t job) {
    const Outcome outcome = std::move(outcomes[job % outcomes.size()]);
    if (outcome.error) std::rethrow_exception(outcome.error);
    append_rows(all, outcome.table);
    if (execution.progress) execution.progress(all.rows, rows);
  });
  return all;
}

/// From positions among the classes to the classes themselves.
void name_classes(Table& chosen, const std::vector<Labels>& classes) {
  expect_columns(chosen, classes.size());
  const auto is_number = [](const Label& it) {
    return !it.has_text() && it.kind != Label::Kind::None;
  };
  const bool are_numbers = std::ranges::all_of(
      classes, [&](const Labels& it) { return std::ranges::all_of(it, is_number); });
  chosen.positions.reserve(chosen.values.size());
  for (std::size_t row = 0; row < chosen.rows; ++row) {
    for_each_stored(chosen, row, [&](std::size_t output, double& value) {
      if (!(value >= 0 && value < double(classes[output].size())))
        invalid("it chose a class that it has not");
      const Label& label = classes[output][chosen.positions.emplace_back(std::int64_t(value))];
      value = label.number;
      if (!are_numbers) chosen.cells.push_back(cell_of(label));
      if (label.kind == Label::Kind::Real) chosen.type = NumberType::Float64;
    });
  }
  if (are_numbers) return;
  chosen.form = Table::Form::Cells;
  chosen.values.clear();
}

}  // namespace

Table LoweredModel::run(Method method, const Rows& rows, const Execution& execution) const {
  if (!has(method))
    throw std::invalid_argument(
        fmt::format("the model has no {}", kMethodNames[std::size_t(method)]));
  const Blocks blocks(step.inputs, rows);
  try {
    Table made = couples_rows ? run_block(call(method), blocks, 0, rows.count)
                              : run_blocks(call(method), blocks, rows.count, execution);
    const auto is_number = [](const Cell& it) { return it.kind == Cell::Kind::Number; };
    if (made.form == Table::Form::Cells && std::ranges::all_of(made.cells, is_number))
      made = to_dense(made);
    if (method == Method::Predict && !step.classes.empty()) name_classes(made, step.classes);
    return made;
  } catch (const InvalidModel& error) {
    throw CorruptFileError(
        fmt::format("the model cannot exist: {}. Get a fresh copy from its source.", error.what()));
  }
}

}  // namespace firkin
