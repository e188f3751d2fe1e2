#pragma once
#include "predict/lowered.h"

// A file's stored rows, run through the native model. docs/verify.md has the rules.

namespace firkin::predict {

/// From best to worst, after Unchecked.
enum class Agreement : std::uint8_t { Unchecked, Identical, Rounding, Different };
inline constexpr std::array<const char*, 4> kAgreementNames{"unchecked", "identical", "rounding",
                                                            "different"};

struct Replay {
  Agreement status = Agreement::Unchecked;
  /// The largest absolute difference among the methods that decided the status.
  double difference = 0;
  /// What those methods gave.
  std::string detail = "";
  /// Whether every stored method could be called.
  bool is_whole = true;
};

/// Replays the rows of the part at the path `only`, which `model` is. The file must have a sample.
Replay replay(const File& file, const std::string& only, const LoweredModel& model);

/// Replays the rows of every part, or returns nothing if any of that needs Python.
std::optional<Replay> replay_all(const File& file);

}  // namespace firkin::predict
