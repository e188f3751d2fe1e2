#pragma once
#include <cstddef>

// The numbers in this file are part of the file format.

namespace firkin::boosters {

inline constexpr std::size_t kMostColumns = 32;

/// A form is a word in which this letter stands for any digit, such as "-0.04######".
inline constexpr char kHole = '#';
/// With a space, a form fits two vectors of 16 bytes.
inline constexpr std::size_t kLongestForm = 31;
inline constexpr std::size_t kMostForms = 1 << 16;

/// Twelve digits take five bytes: four groups of three, in ten bits each.
inline constexpr std::size_t kBlockDigits = 12;
inline constexpr std::size_t kBlockBytes = 5;

}  // namespace firkin::boosters
