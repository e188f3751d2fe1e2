#include "cli/predict.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <set>

#include "cli/csv/batches.h"
#include "cli/csv/writer.h"
#include "cli/progress.h"
#include "cli/python.h"
#include "format/url.h"

namespace firkin::cli {
namespace {

/// Unlike a Source, this does not read a pipe to its end first.
struct Input {
  explicit Input(const std::string& place) {
    if (is_url(place)) {
      const auto source = open_source(place);
      size = source->size();
      read = [source, offset = std::uint64_t{0}](std::span<char> to) mutable {
        to = to.first(std::min<std::uint64_t>(to.size(), source->size() - offset));
        source->read(std::exchange(offset, offset + to.size()), std::as_writable_bytes(to));
        return to.size();
      };
      return;
    }
    if (place == "-" && isatty(STDIN_FILENO) != 0)
      throw Error("name a CSV file after the model, or pipe one in.");
    std::FILE* opened = place == "-" ? stdin : std::fopen(local_path(place)->c_str(), "rbe");
    if (opened == nullptr) throw IoError(errno, place);
    const std::shared_ptr<std::FILE> file(
        opened, [](std::FILE* it) { return it == stdin ? 0 : std::fclose(it); });
    if (struct stat status{}; fstat(fileno(opened), &status) == 0 && S_ISREG(status.st_mode))
      size = status.st_size;
    read = [file, place](std::span<char> to) {
      const std::size_t count = std::fread(to.data(), 1, to.size(), file.get());
      if (std::ferror(file.get()) != 0) throw IoError(errno, place);
      return count;
    };
  }

  csv::TextStream::Read read;
  std::uint64_t size = kUnknownTotal;
};

std::vector<Method> methods_for(const csv::Model& model, const std::vector<std::string>& names) {
  std::vector<Method> all, asked;
  std::string known;
  for (std::size_t i = 0; i < kMethodNames.size(); ++i) {
    if (!model.has(Method(i))) continue;
    all.push_back(Method(i));
    known.append(known.empty() ? "" : ", ").append(kMethodNames[i]);
  }
  for (const std::string& name : names) {
    const auto method = Method(std::ranges::find(kMethodNames, name) - kMethodNames.begin());
    if (!model.has(method))
      throw Error(fmt::format("the model has no {}. It has {}.", name, known));
    if (std::ranges::count(asked, method) == 0) asked.push_back(method);
  }
  if (!asked.empty()) return asked;
  if (all.empty()) throw Error("the model has no method such as predict or transform.");
  return {model.has(Method::Predict) ? Method::Predict : all.at(all.size() - 1)};
}

void add_names(std::vector<std::string>& names, Method method, std::size_t count,
               const std::vector<Labels>& classes) {
  constexpr std::array kStems{"prediction", "probability", "decision", "score", "feature"};
  const std::string stem = kStems[std::size_t(method)];
  std::vector<std::string> suffixes;
  for (std::size_t output = 0; method == Method::PredictProba && output < classes.size();
       ++output) {
    for (const Label& label : classes[output])
      suffixes.push_back(classes.size() == 1 ? label.text
                                             : fmt::format("{}_{}", output, label.text));
  }
  for (std::size_t i = 0; i < count; ++i)
    names.push_back(suffixes.size() == count ? stem + "_" + suffixes[i]
                    : count == 1             ? stem
                                             : fmt::format("{}_{}", stem, i));
}

void write_row(csv::RowWriter& writer, const Table& table, std::size_t row,
               const std::vector<Labels>& classes) {
  for (std::size_t column = 0; column < table.columns; ++column) {
    if (!table.positions.empty()) {
      writer.add_label(classes[column][table.positions[row * table.columns + column]]);
    } else if (const Cell cell = table.at(row, column);
               cell.has_text() && std::isnan(cell.number)) {
      writer.add_text(cell.text);
    } else {
      writer.add_number(cell.number, table.type);
    }
  }
}

class Job {
 public:
  Job(const PredictRequest& request, csv::Model& model, std::vector<Method> methods)
      : request_(request),
        model_(model),
        methods_(std::move(methods)),
        input_(request.data),
        stream_(input_.read, request.encoding),
        layout_(csv::find_layout(stream_, model, request.hints)),
        batches_(stream_, layout_, model, request.hints.decimal) {
    for (const std::string& name : request.kept) kept_.push_back(layout_.field_for(name));
  }

  void run() {
    const Execution shown = show_progress("predicting: ");
    const auto sink = create_sink(request_.output);
    batches_.next();
    std::vector<Table> results = answers();
    csv::RowWriter writer(*sink, names_for(results), request_.json);
    while (batches_.rows().count != 0) {
      for (std::size_t row = 0; row < batches_.rows().count; ++row) {
        for (const std::size_t field : kept_)
          writer.add_text(csv::trimmed(batches_.record(row)[field]));
        for (std::size_t i = 0; i < results.size(); ++i)
          write_row(writer, results[i], row, model_.labels(methods_[i]));
      }
      writer.flush();
      const bool shows = shown.progress && (request_.output != "-" || isatty(STDOUT_FILENO) == 0);
      if (shows) shown.progress(stream_.bytes_read(), input_.size);
      if (batches_.next()) results = answers();
    }
    writer.flush();
    sink->commit();
    if (const std::uint64_t count = batches_.empty_rows())
      fmt::print(stderr,
                 "{}firkin: left out {} empty row{}. To line results up with rows, --keep an id.\n",
                 shown.progress ? "\r\x1b[K" : "", count, count == 1 ? "" : "s");
  }

 private:
  std::vector<Table> answers() const {
    std::vector<std::string> header;
    for (std::size_t i = 0; layout_.header && i < layout_.chosen.size(); ++i)
      header.push_back(layout_.names[layout_.chosen[i]]);
    std::vector<Table> results;
    try {
      for (const Method method : methods_)
        results.push_back(model_.run(method, batches_.rows(), header));
    } catch (const InputError& error) {
      throw batches_.located(error);
    }
    return results;
  }

  std::vector<std::string> names_for(const std::vector<Table>& results) const {
    std::vector<std::string> names;
    for (std::size_t i = 0; i < results.size(); ++i)
      add_names(names, methods_[i], results[i].columns, model_.classes());
    std::set<std::string> taken(names.begin(), names.end());
    for (std::size_t i = 0; i < kept_.size(); ++i) {
      std::string name =
          layout_.header ? layout_.names[kept_[i]] : fmt::format("column_{}", kept_[i] + 1);
      while (!taken.insert(name).second) name.insert(0, "input_");
      names.insert(names.begin() + i, name);
    }
    return names;
  }

  const PredictRequest& request_;
  csv::Model& model_;
  std::vector<Method> methods_;
  Input input_;
  csv::TextStream stream_;
  csv::Layout layout_;
  csv::Batches batches_;
  std::vector<std::size_t> kept_;
};

std::unique_ptr<csv::Model> open_model(const PredictRequest& request) {
  if (request.in_python) {
    auto arguments = loading_arguments(request.model, request.limits, request.trust);
    arguments.insert(arguments.begin(), {request.only, request.no_verify ? "" : "verify"});
    return host().load(arguments);
  }
  Execution execution = show_progress("");
  execution.threads = request.threads;
  try {
    return std::make_unique<csv::NativeModel>(
        Predictor(open_file(request.model, request.limits, execution),
                  {request.only, !request.no_verify}),
        request.threads);
  } catch (const UnsupportedError& error) {
    throw Error(std::string(error.what()) + " Here, --python runs it with its libraries.");
  }
}

}  // namespace

Status run_predict(const PredictRequest& request) {
  if (request.model == "-" && request.data == "-")
    throw Error("the model and the rows cannot both be standard input.");
  refuse_to_replace(request.data, request.output);
  refuse_to_replace(request.model, request.output);
  std::unique_ptr<csv::Model> model;
  std::vector<Method> methods;
  std::string failure = failure_of(request.model, [&] {
    model = open_model(request);
    methods = methods_for(*model, request.methods);
  });
  if (failure.empty())
    failure = failure_of(request.data, [&] { Job(request, *model, methods).run(); });
  if (failure.empty()) return kFine;
  report_failure(failure);
  return kUnusable;
}

}  // namespace firkin::cli
