#pragma once
#include <fmt/core.h>

#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace firkin::page {

/// Markup that firkin wrote. Text gets into it only through `html`, which escapes it.
class Html {
 public:
  Html() = default;

  Html& operator+=(const Html& more) {
    markup_ += more.markup_;
    return *this;
  }
  bool empty() const { return markup_.empty(); }
  const std::string& markup() const { return markup_; }

 private:
  template <class... Args>
  friend Html html(const char* pattern, const Args&... args);

  std::string markup_;
};

/// Safe between tags and within double quotes.
std::string escaped(std::string_view text);

template <class T>
auto as_markup(const T& value) {
  if constexpr (std::is_same_v<T, Html>) {
    return std::string_view(value.markup());
  } else if constexpr (std::is_arithmetic_v<T>) {
    return value;
  } else {
    return escaped(value);
  }
}

/// `pattern` is a literal for fmt. Each argument is markup, a number, or text to be escaped.
template <class... Args>
Html html(const char* pattern, const Args&... args) {
  Html made;
  made.markup_ = fmt::format(fmt::runtime(pattern), as_markup(args)...);
  return made;
}

using Facts = std::vector<std::pair<std::string, std::string>>;

/// Each is empty if what it would hold is.
Html table_of(const Facts& facts);
Html section(const char* id, const char* title, const Html& body);
Html figure(const Html& caption, const Html& body);
inline Html figure(std::string_view caption, const Html& body) {
  return figure(html("{}", caption), body);
}

struct Bar {
  std::string label;
  double value;
  /// Shown in place of the value.
  std::string text = "";
};
/// In the order given. With negative values, zero is in the middle.
Html bar_chart(const std::vector<Bar>& bars);

extern const char* const kStyle;

}  // namespace firkin::page
