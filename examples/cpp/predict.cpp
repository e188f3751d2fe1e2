// Prints a classifier's probabilities for one row: predict MODEL NUMBER...

#include <firkin/predictor.h>

#include <iostream>

int main(int argc, char** argv) {
  if (argc < 3) {
    std::cerr << "usage: predict MODEL NUMBER...\n";
    return 2;
  }
  try {
    const firkin::Predictor predictor(argv[1]);
    std::vector<double> row;
    for (int i = 2; i < argc; ++i) row.push_back(std::stod(argv[i]));

    const firkin::Table shares = predictor.predict_proba({row, 1, row.size()});
    const firkin::Labels& classes = predictor.classes().at(0);
    for (std::size_t i = 0; i < classes.size(); ++i)
      std::cout << classes[i].text << ' ' << shares[0][i] << '\n';
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
