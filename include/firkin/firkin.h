#ifndef FIRKIN_FIRKIN_H
#define FIRKIN_FIRKIN_H

/* The Predictor for C, and for any language that can call it. docs/predict.md has the rules.
 * Link with firkin::c, which is libfirkin.so. All text is UTF-8 and ends with a zero byte. */

#include <stddef.h>
#include <stdint.h>

#define FIRKIN_API __attribute__((visibility("default")))

#ifdef __cplusplus
extern "C" {
#endif

/* NOLINTBEGIN(readability-identifier-naming) */

typedef enum firkin_status {
  FIRKIN_OK = 0,
  FIRKIN_ERROR = 1, /* Any that is not below. */
  FIRKIN_BAD_ARGUMENT = 2,
  FIRKIN_BAD_INPUT = 3, /* The rows are not what the model takes. */
  FIRKIN_IO_ERROR = 4,
  FIRKIN_CORRUPT_FILE = 5,
  FIRKIN_OVER_LIMIT = 6, /* Of the file's size, or of the machine's memory. */
  FIRKIN_UNSUPPORTED = 7,
  FIRKIN_MISMATCH = 8 /* The model does not give the answers that are stored with it. */
} firkin_status;

typedef enum firkin_method {
  FIRKIN_PREDICT = 0,
  FIRKIN_PREDICT_PROBA = 1,
  FIRKIN_DECISION_FUNCTION = 2,
  FIRKIN_SCORE_SAMPLES = 3,
  FIRKIN_TRANSFORM = 4
} firkin_method;

enum { FIRKIN_NO_VERIFY = 1 };

/* It never changes, so any number of threads may use one at once. */
typedef struct firkin_predictor firkin_predictor;
/* It owns all that it gives, and may outlive its rows and its predictor. */
typedef struct firkin_result firkin_result;

/* Text if `text` is not null, and else `number`, where NaN is a missing value. */
typedef struct firkin_cell {
  const char* text;
  double number;
} firkin_cell;

/* NOLINTEND(readability-identifier-naming) */

FIRKIN_API const char* firkin_version(void);
/* Why this thread's last call failed. It lasts until the thread's next failure. */
FIRKIN_API const char* firkin_last_error(void);

/* Opens a firkin, pickle or joblib file, and runs nothing in it. `only` is null or a path to the
 * model within the file, such as "['model']". `flags` is 0 or FIRKIN_NO_VERIFY. */
FIRKIN_API firkin_status firkin_open(const char* path, const char* only, unsigned flags,
                                     firkin_predictor** opened);
FIRKIN_API firkin_status firkin_open_memory(const void* bytes, size_t size, const char* only,
                                            unsigned flags, firkin_predictor** opened);
/* Takes null too. */
FIRKIN_API void firkin_close(firkin_predictor* predictor);

FIRKIN_API int firkin_has_method(const firkin_predictor* predictor, firkin_method method);
/* 0 if the file does not say. */
FIRKIN_API size_t firkin_feature_count(const firkin_predictor* predictor);
/* Null if there is no such name. */
FIRKIN_API const char* firkin_feature_name(const firkin_predictor* predictor, size_t feature);
/* 0 unless the model is a classifier with that output. Most have only output 0. */
FIRKIN_API size_t firkin_class_count(const firkin_predictor* predictor, size_t output);
/* In the order of the probabilities. Null if there is no such class. */
FIRKIN_API const char* firkin_class_name(const firkin_predictor* predictor, size_t output,
                                         size_t position);

/* Values lie row after row. With `threads` of 0, long work takes all the cores. On failure,
 * `result` is set to null. */
FIRKIN_API firkin_status firkin_run(const firkin_predictor* predictor, firkin_method method,
                                    const double* values, size_t rows, size_t columns,
                                    unsigned threads, firkin_result** result);
FIRKIN_API firkin_status firkin_run_float(const firkin_predictor* predictor, firkin_method method,
                                          const float* values, size_t rows, size_t columns,
                                          unsigned threads, firkin_result** result);
/* Compressed sparse rows: row r has the entries from starts[r] up to starts[r + 1]. */
FIRKIN_API firkin_status firkin_run_sparse(const firkin_predictor* predictor, firkin_method method,
                                           const int64_t* starts, const int32_t* indices,
                                           const double* values, size_t rows, size_t columns,
                                           unsigned threads, firkin_result** result);
/* `names` is null, or has one for each column, by which they are matched to the model's. */
FIRKIN_API firkin_status firkin_run_cells(const firkin_predictor* predictor, firkin_method method,
                                          const firkin_cell* cells, const char* const* names,
                                          size_t rows, size_t columns, unsigned threads,
                                          firkin_result** result);

FIRKIN_API size_t firkin_result_rows(const firkin_result* result);
FIRKIN_API size_t firkin_result_columns(const firkin_result* result);
/* Row after row, with NaN for text; or the stored values, if the result is sparse. */
FIRKIN_API const double* firkin_result_values(const firkin_result* result);
/* Null unless the result is sparse, which only that of FIRKIN_TRANSFORM can be. */
FIRKIN_API const int64_t* firkin_result_starts(const firkin_result* result);
FIRKIN_API const int32_t* firkin_result_indices(const firkin_result* result);
/* A predicted label of any type, or text that a transformer passed on. Else null. */
FIRKIN_API const char* firkin_result_text(const firkin_result* result, size_t row, size_t column);
/* Takes null too. */
FIRKIN_API void firkin_result_free(firkin_result* result);

#ifdef __cplusplus
}
#endif
#endif
