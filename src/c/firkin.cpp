#include "firkin/firkin.h"

#include "firkin/predictor.h"
#include "firkin/version.h"

using namespace firkin;

// NOLINTBEGIN(readability-identifier-naming): the C header names these.
struct firkin_predictor {
  Predictor predictor;
};

struct firkin_result {
  Predictor predictor;
  Table table;
  std::vector<std::optional<std::string>> texts = {};
};
// NOLINTEND(readability-identifier-naming)

namespace {

thread_local std::string last_error;

firkin_status fail(firkin_status status, const char* message) noexcept {
  try {
    last_error = message;
  } catch (const std::bad_alloc&) {
    last_error.clear();
  }
  return status;
}

void require(bool holds, const char* otherwise) {
  if (!holds) throw std::invalid_argument(otherwise);
}

/// Sets `made` to a new object, or to null. No exception may cross into C.
template <class T, class Make>
firkin_status make(T** made, Make work) noexcept {
  try {
    require(made != nullptr, "the place for the result is null");
    *made = nullptr;
    *made = new T(work());
    return FIRKIN_OK;
  } catch (const InputError& error) {
    return fail(FIRKIN_BAD_INPUT, error.what());
  } catch (const PredictionMismatchError& error) {
    return fail(FIRKIN_MISMATCH, error.what());
  } catch (const IncompatibleError& error) {
    return fail(FIRKIN_UNSUPPORTED, error.what());
  } catch (const CorruptFileError& error) {
    return fail(FIRKIN_CORRUPT_FILE, error.what());
  } catch (const LimitError& error) {
    return fail(FIRKIN_OVER_LIMIT, error.what());
  } catch (const std::bad_alloc&) {
    return fail(FIRKIN_OVER_LIMIT, "there is not enough memory");
  } catch (const IoError& error) {
    return fail(FIRKIN_IO_ERROR, error.what());
  } catch (const std::invalid_argument& error) {
    return fail(FIRKIN_BAD_ARGUMENT, error.what());
  } catch (const std::exception& error) {
    return fail(FIRKIN_ERROR, error.what());
  }
}

PredictorOptions options_of(const char* only, unsigned flags) {
  require((flags & ~unsigned{FIRKIN_NO_VERIFY}) == 0, "there is an unknown flag");
  return {only != nullptr ? only : "", flags == 0};
}

template <class T>
std::span<const T> span_of(const T* first, std::size_t rows, std::size_t columns = 1) {
  std::size_t size = 0;
  require(!__builtin_mul_overflow(rows, columns, &size) && size <= PTRDIFF_MAX / sizeof(T),
          "there are too many values");
  require(first != nullptr || size == 0, "the values are null");
  return {first, size};
}

firkin_result run(const firkin_predictor* given, firkin_method method, const Rows& rows,
                  unsigned threads) {
  require(given != nullptr, "the predictor is null");
  require(static_cast<unsigned>(method) < kMethodNames.size(), "there is no such method");
  firkin_result made{given->predictor,
                     given->predictor.run(static_cast<Method>(method), rows, {threads, {}})};
  for (const Cell& cell : std::exchange(made.table.cells, {})) {
    made.table.values.push_back(cell.number);
    if (made.table.positions.empty())
      made.texts.push_back(cell.has_text() ? std::optional<std::string>(cell.text) : std::nullopt);
  }
  return made;
}

}  // namespace

const char* firkin_version() {
  static const std::string kVersion(version());
  return kVersion.c_str();
}

const char* firkin_last_error() { return last_error.c_str(); }

firkin_status firkin_open(const char* path, const char* only, unsigned flags,
                          firkin_predictor** opened) {
  return make(opened, [&] {
    require(path != nullptr, "the path is null");
    return firkin_predictor{Predictor(path, options_of(only, flags))};
  });
}

firkin_status firkin_open_memory(const void* bytes, size_t size, const char* only, unsigned flags,
                                 firkin_predictor** opened) {
  return make(opened, [&] {
    const auto given = span_of(static_cast<const std::byte*>(bytes), size);

    return firkin_predictor{
        Predictor(File(Source::from_memory(Memory::copy_of(given))), options_of(only, flags))};
  });
}

void firkin_close(firkin_predictor* predictor) { delete predictor; }

int firkin_has_method(const firkin_predictor* predictor, firkin_method method) {
  return static_cast<unsigned>(method) < kMethodNames.size() &&
         predictor->predictor.has(static_cast<Method>(method));
}

size_t firkin_feature_count(const firkin_predictor* predictor) {
  return predictor->predictor.features().value_or(0);
}

const char* firkin_feature_name(const firkin_predictor* predictor, size_t feature) {
  const auto& names = predictor->predictor.feature_names();
  return feature < names.size() ? names[feature].c_str() : nullptr;
}

size_t firkin_class_count(const firkin_predictor* predictor, size_t output) {
  const auto& classes = predictor->predictor.classes();
  return output < classes.size() ? classes[output].size() : 0;
}

const char* firkin_class_name(const firkin_predictor* predictor, size_t output, size_t position) {
  return position < firkin_class_count(predictor, output)
             ? predictor->predictor.classes()[output][position].text.c_str()
             : nullptr;
}

firkin_status firkin_run(const firkin_predictor* predictor, firkin_method method,
                         const double* values, size_t rows, size_t columns, unsigned threads,
                         firkin_result** result) {
  return make(result, [&] {
    return run(predictor, method, {span_of(values, rows, columns), rows, columns}, threads);
  });
}

firkin_status firkin_run_float(const firkin_predictor* predictor, firkin_method method,
                               const float* values, size_t rows, size_t columns, unsigned threads,
                               firkin_result** result) {
  return make(result, [&] {
    return run(predictor, method, {span_of(values, rows, columns), rows, columns}, threads);
  });
}

firkin_status firkin_run_sparse(const firkin_predictor* predictor, firkin_method method,
                                const int64_t* starts, const int32_t* indices, const double* values,
                                size_t rows, size_t columns, unsigned threads,
                                firkin_result** result) {
  return make(result, [&] {
    require(rows != SIZE_MAX, "there are too many rows");
    const auto all_starts = span_of(starts, rows + 1);
    const auto count = static_cast<std::size_t>(all_starts.back());
    const Rows::Sparse sparse{all_starts, span_of(indices, count), span_of(values, count)};
    return run(predictor, method, {sparse, rows, columns}, threads);
  });
}

firkin_status firkin_run_cells(const firkin_predictor* predictor, firkin_method method,
                               const firkin_cell* cells, const char* const* names, size_t rows,
                               size_t columns, unsigned threads, firkin_result** result) {
  return make(result, [&] {
    std::vector<Cell> own;
    for (const firkin_cell& cell : span_of(cells, rows, columns))
      own.push_back(cell.text != nullptr ? Cell(cell.text) : Cell(cell.number));
    Rows given{std::span<const Cell>(own), rows, columns};
    for (const char* name : span_of(names, names != nullptr ? columns : 0)) {
      require(name != nullptr, "a name is null");
      given.names.emplace_back(name);
    }
    return run(predictor, method, given, threads);
  });
}

size_t firkin_result_rows(const firkin_result* result) { return result->table.rows; }

size_t firkin_result_columns(const firkin_result* result) { return result->table.columns; }

const double* firkin_result_values(const firkin_result* result) {
  return result->table.values.data();
}

const int64_t* firkin_result_starts(const firkin_result* result) {
  return result->table.form == Table::Form::Sparse ? result->table.starts.data() : nullptr;
}

const int32_t* firkin_result_indices(const firkin_result* result) {
  return result->table.form == Table::Form::Sparse ? result->table.indices.data() : nullptr;
}

const char* firkin_result_text(const firkin_result* result, size_t row, size_t column) {
  const Table& table = result->table;
  if (row >= table.rows || column >= table.columns) return nullptr;
  const std::size_t at = row * table.columns + column;
  if (!table.positions.empty())
    return result->predictor.classes()[column][table.positions[at]].text.c_str();
  return at < result->texts.size() && result->texts[at] ? result->texts[at]->c_str() : nullptr;
}

void firkin_result_free(firkin_result* result) { delete result; }
