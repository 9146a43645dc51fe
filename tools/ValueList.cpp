// Places, counts and checks the values given for a function.

#include "tools/ValueList.h"

#include "tools/Error.h"
#include "tools/ValueReader.h"

#include <algorithm>
#include <span>

namespace stepwell::tools {
namespace {

using Infos = std::span<const sw_value_info *const>;

/// A value's text, and the argument that it names, if any.
struct Entry {
  std::string text;
  std::optional<size_t> place;

  bool isManyArrays() const { return text.starts_with('*'); }
};

/// Such as "2 inputs (tensor<4xf32>, i32)".
std::string describe(Infos infos, std::string_view noun) {
  std::vector<std::string> types;
  for (const sw_value_info *info : infos)
    types.emplace_back(info->type);
  return counted(infos.size(), noun) + (infos.empty() ? "" : " (" + join(types) + ")");
}

std::string wasGiven(size_t count) {
  return std::to_string(count) + (count == 1 ? " was given" : " were given");
}

/// Splits `NAME=V`. A type before the `=` is never taken for a name unless a whole value follows.
Entry findName(const sw_function_info &function, const std::string &text) {
  size_t equals = text.find('=');
  if (equals == std::string::npos || text.find_first_of("@+*&") == 0)
    return {text};
  std::string name = text.substr(0, equals).substr(text.starts_with('%') ? 1 : 0);
  std::string value = text.substr(equals + 1);
  bool isType = parseType(name).has_value();
  if (isType && !parseType(value.substr(0, value.find('='))))
    return {text};

  std::vector<std::string> names;
  for (size_t i = 0; i < function.argument_count; ++i) {
    std::string_view known = function.arguments[i]->name;
    if (!known.empty() && known == name)
      return {value, i};
    if (!known.empty())
      names.emplace_back(known);
  }
  // What can only be an attempt at a type gets the reader's error about types.
  if (isType || name.find_first_of("0123456789") == 0 ||
      name.find_first_of("<?") != std::string::npos)
    return {text};
  throw Error(quote(name) + " is neither a type nor the name of an input of @" + function.name +
              (names.empty() ? ", whose inputs have no names" : ", which has " + join(names)));
}

/// Gives an entry for each array of a .npz file. One with the name of one of `infos` takes that
/// place. A named entry takes the array of its own name, or the only one.
std::vector<Entry> openArchive(const Entry &entry, Infos infos, ValueReader &reader) {
  std::vector<ValueReader::Member> members = reader.listMembers(entry.text);
  if (members.empty())
    return {entry};
  std::vector<Entry> entries;
  for (const ValueReader::Member &member : members) {
    auto named = std::ranges::find(infos, member.name, &sw_value_info::name);
    std::optional<size_t> place;
    if (named != infos.end())
      place = named - infos.begin();
    if (entry.place && (place == entry.place || members.size() == 1))
      return {{member.text, entry.place}};
    // `savez` calls an array with no name arr_0, arr_1 and so on.
    if (!entry.place && !place && !member.name.starts_with("arr_"))
      throw Error(quote(entry.text.substr(1)) + " holds " + quote(member.name) +
                  ", but the function has no value of that name");
    entries.push_back({member.text, place});
  }
  if (entry.place)
    throw Error(quote(entry.text.substr(1)) + " holds no array named " +
                quote(infos[*entry.place]->name));
  return entries;
}

/// Reads each entry into its place, in the order written, which is the order that `+` follows.
/// `readOne` gets a text and its place. Returns how many values there were, surplus included.
template <typename ReadOne>
size_t readEntries(const std::vector<Entry> &entries, size_t places, ValueReader &reader,
                   ReadOne readOne) {
  size_t count = 0;
  size_t next = 0;
  auto read = [&](const std::string &text, std::optional<size_t> named) {
    while (!named && std::ranges::count(entries, next, &Entry::place) > 0)
      ++next;
    ++count;
    if (size_t place = named ? *named : next++; place < places)
      readOne(text, place);
    else if (text != "(ignored)")
      reader.read(text, SW_TYPE_F64, [](const Type &) {});
  };
  for (const Entry &entry : entries) {
    if (!entry.isManyArrays()) {
      read(entry.text, entry.place);
      continue;
    }
    std::string path = entry.text.substr(1);
    if (entry.place)
      throw Error("a named input takes one array; write " + quote("@" + path));
    while (reader.hasMore(path))
      read(entry.text, std::nullopt);
  }
  return count;
}

} // namespace

ValueList readInputs(const sw_function_info &function, const std::vector<std::string> &texts,
                     MissingInputs missing, const Allocator &allocator) {
  Infos arguments(function.arguments, function.argument_count);
  std::vector<Entry> entries;
  auto checkCount = [&](size_t given) {
    if (given == arguments.size() || (given < arguments.size() && missing != MissingInputs::Refuse))
      return;
    std::vector<std::string> lacking;
    if (given > 0 && std::ranges::count(entries, std::optional<size_t>(), &Entry::place) == 0)
      for (size_t i = 0; i < arguments.size(); ++i)
        if (*arguments[i]->name && std::ranges::count(entries, i, &Entry::place) == 0)
          lacking.emplace_back(arguments[i]->name);
    throw Error(std::string("@") + function.name + " takes " + describe(arguments, "input") +
                ", but " + wasGiven(given) +
                (lacking.empty() ? "" : "; it lacks " + join(lacking)));
  };

  ValueReader reader(allocator);
  for (const std::string &text : texts) {
    for (Entry &entry : openArchive(findName(function, text), arguments, reader)) {
      if (entry.place && std::ranges::count(entries, entry.place, &Entry::place) > 0)
        throw Error("the input " + quote(arguments[*entry.place]->name) + " is given twice");
      entries.push_back(std::move(entry));
    }
  }
  // A missing input would otherwise show as a wrong type in the one after it.
  if (std::ranges::none_of(entries, &Entry::isManyArrays))
    checkCount(entries.size());

  ValueList values(arguments.size());
  checkCount(readEntries(entries, values.size(), reader, [&](const std::string &text, size_t i) {
    Type wanted = Type::of(*arguments[i]);
    auto check = [&](const Type &given) {
      if (!wanted.accepts(given))
        throw Error("expected " + wanted.mlirSpelling() + ", but got " +
                    (given.isScalar ? "a scalar" : given.mlirSpelling()) +
                    (text.find_first_of("@+*") == 0 ? " from " + quote(text.substr(1)) : ""));
    };
    std::string name = *arguments[i]->name ? std::string(" (") + arguments[i]->name + ")" : "";
    values[i] = withContext("input " + std::to_string(i) + name + " of @" + function.name,
                            [&] { return reader.read(text, wanted.element, check); });
    values[i]->type.element = wanted.element;
    values[i]->type.isScalar = wanted.isScalar;
  }));
  for (size_t i = 0; i < values.size(); ++i) {
    if (values[i] || missing != MissingInputs::Zeros)
      continue;
    values[i] = Value::allocate(Type::of(*arguments[i]), allocator);
    std::fill_n(values[i]->data(), values[i]->type.byteSize(), 0);
  }
  return values;
}

ValueList readExpectedOutputs(const sw_function_info &function,
                              const std::vector<std::string> &texts, const Allocator &allocator) {
  std::vector<Entry> entries;
  ValueReader reader(allocator);
  for (const std::string &text : texts)
    for (Entry &entry : openArchive({text}, {function.results, function.result_count}, reader))
      entries.push_back(std::move(entry));
  ValueList values(function.result_count);
  size_t count =
      readEntries(entries, values.size(), reader, [&](const std::string &text, size_t i) {
        if (text == "(ignored)")
          return;
        values[i] = withContext("expected output " + std::to_string(i), [&] {
          return reader.read(text, function.results[i]->element_type, [](const Type &) {});
        });
      });
  requireOnePerResult(function, count, "--expected_output");
  return values;
}

void requireOnePerResult(const sw_function_info &function, size_t given, const std::string &flag) {
  if (given != function.result_count)
    throw Error(std::string("@") + function.name + " has " +
                describe({function.results, function.result_count}, "result") + " and needs one " +
                flag + " for each, but " + wasGiven(given));
}

} // namespace stepwell::tools
