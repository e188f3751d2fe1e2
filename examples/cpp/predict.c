/* Prints a model's prediction for one row: predict_c MODEL NUMBER... */

#include <firkin/firkin.h>
#include <stdio.h>
#include <stdlib.h>

enum { kMostColumns = 1024 };

int main(int argc, char** argv) {
  if (argc < 3 || argc - 2 > kMostColumns) {
    fputs("usage: predict_c MODEL NUMBER...\n", stderr);
    return 2;
  }
  double row[kMostColumns];
  size_t columns = 0;
  for (int i = 2; i < argc; ++i) row[columns++] = strtod(argv[i], NULL);

  firkin_predictor* predictor = NULL;
  firkin_result* result = NULL;
  firkin_status status = firkin_open(argv[1], NULL, 0, &predictor);
  if (status == FIRKIN_OK)
    status = firkin_run(predictor, FIRKIN_PREDICT, row, 1, columns, 0, &result);

  if (status != FIRKIN_OK) {
    fprintf(stderr, "%s\n", firkin_last_error());
  } else if (firkin_result_text(result, 0, 0) != NULL) {
    puts(firkin_result_text(result, 0, 0));
  } else {
    printf("%.17g\n", firkin_result_values(result)[0]);
  }
  firkin_result_free(result);
  firkin_close(predictor);
  return status == FIRKIN_OK ? 0 : 1;
}
