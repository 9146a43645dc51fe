// Walks JSON text in place. It builds no tree, so hostile text costs no more memory than its
// reader chooses to keep.

#ifndef STEPWELL_RUNTIME_JSON_H
#define STEPWELL_RUNTIME_JSON_H

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

namespace stepwell {

/// Each function reads the next value. The first fault is kept, and nothing is read after it.
class JsonReader {
public:
  explicit JsonReader(std::string_view text) : text(text) {}

  /// `member` and `element` must each read one value.
  void object(const std::function<void(const std::string &key)> &member);
  void array(const std::function<void()> &element);
  std::string string();
  /// A whole number from 0 to 2^63 - 1.
  int64_t count();
  void skip();
  /// Only white space may be left.
  void finish();

  void fail(const std::string &reason);
  /// Empty if there is none.
  const std::string &fault() const { return firstFault; }

private:
  /// The next character that is not white space; zero at the end.
  char peek();
  bool accept(char wanted);
  void expect(char wanted);
  void list(char open, char close, const std::function<void()> &item);
  uint32_t hexDigits();
  void unescape(std::string &target);

  std::string_view text;
  size_t position = 0;
  int depth = 0;
  std::string firstFault;
};

} // namespace stepwell

#endif // STEPWELL_RUNTIME_JSON_H
