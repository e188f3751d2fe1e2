#include <fmt/core.h>

#include <cmath>

#include "environment/environment.h"
#include "firkin/code_listing.h"
#include "firkin/convert.h"
#include "firkin/diff.h"
#include "firkin/inspect.h"
#include "firkin/page.h"
#include "firkin/predictor.h"
#include "format/text_sink.h"
#include "graph/text.h"
#include "targets.h"

namespace firkin::fuzz {
namespace {

constexpr std::string_view kMark = "\xf1\x4b<>";

void predict(const File& file) {
  const Predictor model(file);
  const std::size_t width = model.features().value_or(4);
  if (width > 1000) return;
  std::vector<Cell> cells;
  cells.reserve(3 * width);
  for (std::size_t i = 0; i < 3 * width; ++i)
    cells.push_back(model.takes_documents() ? Cell("one same answer") : Cell(double(i % 7) - 2));
  for (std::size_t method = 0; method < kMethodNames.size(); ++method) {
    if (!model.has(Method(method))) continue;
    survives([&] { model.run(Method(method), {std::span<const Cell>(cells), 3, width}, {1, {}}); });
  }
}

void check_environment(const File& file) {
  const auto environment = environments::environment_of(file);
  for (const auto& specs : {pip_specs(environment, false), conda_specs(environment)}) {
    for (const std::string& spec : specs) {
      if (spec.starts_with('-') || spec.find_first_of(" \n\r\t/\\:@;'\"#$`") != std::string::npos)
        fail("a requirement is more than a name and a version");
    }
  }
  as_dockerfile(environment);
}

void check_page(const File& file) {
  const std::string page = model_page(file, {}, "model");
  if (page.find("<script") != std::string::npos || !is_utf8(page))
    fail("text from the file did not stay text in the page");
}

}  // namespace

ReadOptions reading() {
  return {{.max_bytes = 4 << 20, .max_nodes = 50'000, .max_int_bytes = 1000}, {1, {}}};
}

File file_of(std::string_view bytes) { return File(source_of(bytes), reading()); }

bool is_firkin_file(std::string_view bytes) {
  return bytes.starts_with(
      "\x89"
      "FKN");
}

bool survives(const std::function<void()>& work) {
  try {
    work();
    return true;
  } catch (const Error&) {
    return false;
  }
}

void exercise(const File& file) {
  const Graph graph = file.read_graph();
  survives([&] { inspect(file, {}).text(); });
  survives([&] { check_environment(file); });
  survives([&] { predict(file); });
  // It also checks every byte, migrates, audits and lists the code.
  survives([&] { check_page(file); });
  survives([&] {
    TextSink sink;
    write_safetensors(file, sink);
  });
  survives([&] {
    // What cannot be compared is listed, so that it never passes for equal.
    for (const Change& change : diff(file, file).changes) {
      if (!change.detail.ends_with("not compared")) fail("a model differs from itself");
    }
  });
}

std::vector<std::string_view> split(std::string_view input) {
  std::vector<std::string_view> pieces;
  for (std::size_t end = 0; (end = input.find(kMark)) != std::string_view::npos;) {
    pieces.push_back(input.substr(0, end));
    input.remove_prefix(end + kMark.size());
  }
  pieces.push_back(input);
  return pieces;
}

std::string join(const std::vector<std::string>& pieces) {
  std::string all;
  for (const std::string& piece : pieces) all.append(piece).append(kMark);
  return all.substr(0, all.size() - kMark.size());
}

void fail(const char* broken_promise) {
  fmt::print(stderr, "finding: {}\n", broken_promise);
  std::abort();
}

}  // namespace firkin::fuzz
