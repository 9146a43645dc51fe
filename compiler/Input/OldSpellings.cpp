// The table of old spellings, and the matcher that applies it to tokens:
//   linalg.init_tensor [%n, 4] : tensor<?x4xf32>  ->  tensor.empty(%n) : tensor<?x4xf32>
// No row matches a program that is valid today.

#include "compiler/Input/OldSpellings.h"

#include "compiler/Input/Tokens.h"

#include "llvm/ADT/StringMap.h"
#include "llvm/ADT/StringSwitch.h"

namespace stepwell {
namespace {

using Captures = ArrayRef<StringRef>;
using Derived = std::optional<std::string>;

struct Spelling {
  /// Tokens, with spaces between them. The first is captured as $0, and these as $1 and on:
  ///   VALUE, SYMBOL, NUMBER, TYPE
  ///   VALUES, TYPES    any number, with commas
  ///   LIST             [...]
  ///   FIELDS           <...>
  ///   CLAUSES          one or more of word(...) and word<...>
  ///   DICT             {...}, which may be missing, and is {} then
  /// One that starts with `~` must not come next.
  StringRef pattern;
  StringRef replacement;
  /// Gives the text for `$?`, or nothing if this is no match after all.
  Derived (*derive)(Captures) = nullptr;
};

} // namespace

static Derived getDynamicSizes(Captures captures) {
  SmallVector<StringRef> values;
  for (Tokens tokens(captures[1]); !tokens.peek().empty();)
    if (StringRef token = tokens.next(); token.starts_with('%'))
      values.push_back(token);
  return llvm::join(values, ", ");
}

static Derived getTransposedMaps(Captures captures) {
  bool isBatched = captures[0].contains("batch");
  bool transposesLhs = captures[0].ends_with("_a");
  auto map = [&](StringRef indices) {
    return (isBatched ? "affine_map<(b, m, n, k) -> (b, " : "affine_map<(m, n, k) -> (") +
           indices.str() + ")>";
  };
  return "indexing_maps = [" + map(transposesLhs ? "k, m" : "m, k") + ", " +
         map(transposesLhs ? "k, n" : "n, k") + ", " + map("m, n") + "]";
}

/// The "4x8xf32" of a shaped type that is written out, less its first `dropped` sizes.
static StringRef getContents(StringRef type, size_t dropped = 0) {
  StringRef contents = type.split('<').second.drop_back(type.contains('<')).split(',').first.trim();
  for (; dropped > 0 && contents.find_first_of("?0123456789") == 0; --dropped)
    contents = contents.split('x').second;
  return contents;
}

static Derived getElement(Captures captures) {
  return getContents(captures.back(), SIZE_MAX).str();
}

static Derived getTensor(Captures captures) {
  return ("tensor<" + getContents(captures.back()) + ">").str();
}

static Derived getExtracted(Captures captures) {
  StringRef contents = getContents(captures.back(), captures[2].count(',') + 1);
  return contents == getElement(captures) ? contents.str() : ("vector<" + contents + ">").str();
}

/// The tokens from the value of `key` on, in any of the dictionaries. Empty if none has it.
static Tokens findValue(Captures dictionaries, StringRef key) {
  for (StringRef dictionary : dictionaries) {
    Tokens tokens(dictionary);
    for (StringRef token = tokens.next(); !token.empty(); token = tokens.next()) {
      if (token == key && tokens.consume("="))
        return tokens;
      if (token == "dense")
        tokens.skipLiteral();
    }
  }
  return Tokens("");
}

static Derived getMfmaShape(Captures captures) {
  auto size = [&](StringRef key) { return findValue(captures.back(), key).next(); };
  return (size("m") + "x" + size("n") + "x" + size("k")).str();
}

static bool hasOldTosaAttribute(StringRef op, Captures dictionaries) {
  auto first = [&](StringRef key) { return findValue(dictionaries, key).next(); };
  if (op == "const" || op == "const_shape")
    return first("values").empty();
  Tokens axis = findValue(dictionaries, "axis");
  return (!axis.next().empty() && (!axis.consume(":") || axis.next() == "i64")) ||
         first("kernel") == "[" || (op == "clamp" && first("min_val").empty()) ||
         (op == "transpose" && first("perms").empty()) ||
         (op == "apply_scale" && first("rounding_mode").empty()) ||
         llvm::any_of(ArrayRef<StringRef>{"mode", "nan_mode", "rounding_mode"},
                      [&](StringRef key) { return first(key).starts_with('"'); });
}

/// Gives the quoted name of an op from before TOSA 1.0, or from the MLIR that first had 1.0.
static Derived getOldTosaName(Captures captures) {
  StringRef name = captures[0].trim('"');
  StringRef op = name.split('.').second;
  int operandsToday = llvm::StringSwitch<int>(op)
                          .Cases({"reshape", "tile"}, 2)
                          .Cases({"avg_pool2d", "mul", "negate", "pad", "slice"}, 3)
                          .Cases({"matmul", "resize"}, 4)
                          .Cases({"conv2d", "conv3d", "depthwise_conv2d", "transpose_conv2d"}, 5)
                          .Case("rescale", 5)
                          .Cases({"div", "int_div", "fully_connected"}, INT_MAX)
                          .Default(0);
  bool isOld = static_cast<int>(captures[1].count('%')) < operandsToday ||
               hasOldTosaAttribute(op, captures.drop_front(2));
  return isOld ? Derived(('"' + name.str() + '"')) : std::nullopt;
}

/// Makes `axis(1) nan_mode<IGNORE>` into `{axis = 1, nan_mode = "IGNORE"}`.
static Derived getClauseDictionary(Captures captures) {
  std::string entries;
  for (Tokens tokens(captures[2]); !tokens.peek().empty();) {
    entries += ((entries.empty() ? "" : ", ") + tokens.next() + " = ").str();
    StringRef open = tokens.peek();
    tokens.consumeGroup(open == "(" ? "()" : "<>");
    StringRef value(open.end(), tokens.getPosition() - open.end() - 1);
    entries += open == "(" ? value.str() : '"' + value.trim().str() + '"';
  }
  return "{" + entries + "}";
}

/// Makes `row_mirror(unit) row_mask(10)` into `row_mirror(unit) {row_mask = 10 : i32}`.
static Derived getDppClauses(Captures captures) {
  Tokens tokens(captures[3]);
  tokens.next();
  tokens.consumeGroup("()");
  std::string kind(captures[3].begin(), tokens.getPosition());
  SmallVector<std::string> entries;
  for (StringRef key = tokens.next(); !key.empty(); key = tokens.next()) {
    tokens.consume("(");
    entries.push_back((key + " = " + tokens.next() + (key == "bound_ctrl" ? "" : " : i32")).str());
    tokens.consume(")");
  }
  return entries.empty() ? std::nullopt : Derived(kind + " {" + llvm::join(entries, ", ") + "}");
}

static Derived getFields(Captures captures) { return captures[3].drop_front().drop_back().str(); }

#define OLD_OP "\"builtin.unrealized_conversion_cast\""

// clang-format off
constexpr Spelling kSpellings[] = {
    {"arith.maxf VALUE", "arith.maximumf $1"},
    {"arith.minf VALUE", "arith.minimumf $1"},
    {"\"arith.maxf\" ( VALUE", "\"arith.maximumf\"($1"},
    {"\"arith.minf\" ( VALUE", "\"arith.minimumf\"($1"},
    {"math.abs VALUE", "math.absf $1"},
    {"scf.foreach_thread (", "scf.forall ("},
    {"scf.foreach_thread.perform_concurrently {", "scf.forall.in_parallel {"},

    {"tensor.pack VALUE", "linalg.pack $1"},
    {"tensor.unpack VALUE", "linalg.unpack $1"},
    {"\"tensor.pack\" ( VALUE", "\"linalg.pack\"($1"},
    {"\"tensor.unpack\" ( VALUE", "\"linalg.unpack\"($1"},
    {"tensor.expand_shape VALUE LIST DICT : TYPE into TYPE",
     OLD_OP "($1) {sw.old = [\"$0\", {reassociation = $2}]} : ($4) -> $5"},
    {"\"tensor.expand_shape\" ( VALUE ) < { reassociation = LIST } >",
     OLD_OP "($1) {sw.old = [$0, {reassociation = $2}]}"},
    {"\"tensor.expand_shape\" ( VALUE ) { reassociation = LIST }",
     OLD_OP "($1) {sw.old = [$0, {reassociation = $2}]}"},

    {"linalg.init_tensor LIST", "tensor.empty($?)", getDynamicSizes},
    {"linalg.fill ( VALUE , VALUE ) DICT : TYPE , TYPE", "linalg.fill $3 ins($1 : $4) outs($2 : $5)"},
    {"linalg.matmul_transpose_a DICT ins", "linalg.matmul $? $1 ins", getTransposedMaps},
    {"linalg.matmul_transpose_b DICT ins", "linalg.matmul $? $1 ins", getTransposedMaps},
    {"linalg.batch_matmul_transpose_a DICT ins", "linalg.batch_matmul $? $1 ins", getTransposedMaps},
    {"linalg.batch_matmul_transpose_b DICT ins", "linalg.batch_matmul $? $1 ins", getTransposedMaps},
    {"linalg.elemwise_unary DICT ins ( VALUES : TYPES ) outs ( VALUE : TYPE ) DICT -> TYPE",
     OLD_OP "($2, $4) {sw.old = [\"$0\", $1, $6]} : ($3, $5) -> $7"},
    {"linalg.elemwise_binary DICT ins ( VALUES : TYPES ) outs ( VALUE : TYPE ) DICT -> TYPE",
     OLD_OP "($2, $4) {sw.old = [\"$0\", $1, $6]} : ($3, $5) -> $7"},

    {"tosa.* VALUES DICT : (", OLD_OP "($1) {sw.old = [$?, $2]} : (", getOldTosaName},
    {"\"tosa.*\" ( VALUES ) DICT :", OLD_OP "($1) {sw.old = [$?, $2]} :", getOldTosaName},
    {"\"tosa.*\" ( VALUES ) < DICT > DICT :", OLD_OP "($1) {sw.old = [$?, $2, $3]} :", getOldTosaName},
    // From an MLIR newer than ours, as current releases of IREE print it.
    {"tosa.* VALUES CLAUSES DICT : (", OLD_OP "($1) {sw.old = [\"$0\", $?, $3]} : (", getClauseDictionary},
    {"tosa.cond_if VALUE ~: ~(", "tosa.cond_if $1 : tensor<i1>"},
    {"tosa.variable.read SYMBOL", "tosa.variable_read $1"},
    {"tosa.variable.write SYMBOL", "tosa.variable_write $1"},

    // These appear in dumps from the middle of a compiler.
    {"bufferization.to_memref VALUE DICT : TYPE ~to", "bufferization.to_buffer $1 $2 : $? to $3", getTensor},
    {"bufferization.to_memref VALUE read_only : TYPE ~to", "bufferization.to_buffer $1 read_only : $? to $2", getTensor},
    {"bufferization.to_memref VALUE", "bufferization.to_buffer $1"},
    {"bufferization.to_tensor VALUE DICT : TYPE ~to", "$0 $1 $2 : $3 to $?", getTensor},
    {"bufferization.to_tensor VALUE restrict : TYPE ~to", "$0 $1 restrict : $2 to $?", getTensor},
    {"bufferization.to_tensor VALUE restrict writable : TYPE ~to", "$0 $1 restrict writable : $2 to $?", getTensor},
    {"vector.splat VALUE : TYPE", "vector.broadcast $1 : $? to $2", getElement},
    {"vector.extract VALUE LIST : TYPE ~from", "vector.extract $1$2 : $? from $3", getExtracted},
    {"vector.extractelement VALUE [ ] : TYPE", "vector.extract $1[] : $? from $2", getElement},
    {"vector.extractelement VALUE [ VALUE : TYPE ] : TYPE",
     OLD_OP "($1, $2) {sw.old = [\"$0\"]} : ($4, $3) -> $?", getElement},
    {"vector.insertelement VALUE , VALUE [ ] : TYPE", "vector.insert $1, $2[] : $? into $3", getElement},
    {"vector.insertelement VALUE , VALUE [ VALUE : TYPE ] : TYPE",
     OLD_OP "($1, $2, $3) {sw.old = [\"$0\"]} : ($?, $5, $4) -> $5", getElement},
    {"amdgpu.mfma VALUE * VALUE + VALUE DICT", "amdgpu.mfma $? $1 * $2 + $3 $4", getMfmaShape},
    {"bufferization.to_tensor VALUE writable : TYPE ~to", "$0 $1 writable : $2 to $?", getTensor},
    {"iree_linalg_ext.map_scatter VALUE", "iree_linalg_ext.map_store $1"},

    // And these in dumps from an MLIR newer than ours.
    {"memref.alloc ( VALUES ) alignment = NUMBER DICT", "$0($1) {alignment = $2}"},
    {"memref.alloca ( VALUES ) alignment = NUMBER DICT", "$0($1) {alignment = $2}"},
    {"vector.insert_strided_slice VALUE , VALUE offsets = LIST , strides = LIST",
     "$0 $1, $2 {offsets = $3, strides = $4}"},
    {"vector.extract_strided_slice VALUE offsets = LIST , sizes = LIST , strides = LIST",
     "$0 $1 {offsets = $2, sizes = $3, strides = $4}"},
    {"gpu.barrier memfence LIST", "$0"},
    {"bufferization.alloc_tensor ( VALUES ) < DICT >", "$0($1) $2"},
    {"amdgpu.mfma NUMBER VALUE * VALUE + VALUE DICT :", "$0 $1 $2 * $3 + $4 $5 blgp = none :"},
    {"amdgpu.sched_barrier allow = none", "$0 allow = <none>"},
    {"amdgpu.dpp VALUE VALUE CLAUSES :", "$0 $1 $2 $? :", getDppClauses},
    {"iree_codegen.inner_tiled ins ( VALUES ) outs ( VALUES ) FIELDS DICT", "$0 ins($1) outs($2) {$?}", getFields},

    // MLIR prints a line's end as a bare `vector.print`, and then reads the next op's results as
    // its operand.
    {"vector.print VALUES =", "$0 punctuation <newline> $1 ="},
    {"vector.print VALUE : NUMBER =", "$0 punctuation <newline> $1:$2 ="},
};
// clang-format on

#undef OLD_OP

static bool consumeValue(Tokens &tokens) { return tokens.next().starts_with('%'); }

static bool consumeType(Tokens &tokens) {
  if (tokens.peek() == "(")
    return tokens.consumeGroup("()");
  StringRef name = tokens.next();
  if (name.empty() || (!llvm::isAlpha(name[0]) && name[0] != '!'))
    return false;
  return tokens.peek() != "<" || tokens.consumeGroup("<>");
}

static bool consumeClauses(Tokens &tokens) {
  bool found = false;
  while (!tokens.peek().empty() && llvm::isAlpha(tokens.peek()[0])) {
    tokens.next();
    found = tokens.consumeGroup(tokens.peek() == "(" ? "()" : "<>");
    if (!found)
      break;
  }
  return found;
}

static bool consumeList(Tokens &tokens, bool (*consumeOne)(Tokens &)) {
  while (consumeOne(tokens))
    if (!tokens.consume(","))
      return true;
  return false;
}

/// Takes what a capital word of a pattern stands for.
static std::optional<StringRef> capture(StringRef word, Tokens &tokens) {
  StringRef first = tokens.peek();
  if (word == "DICT" && first != "{")
    return "{}";
  if (word == "VALUES" && !first.starts_with('%'))
    return "";
  auto *consumeOne = word.starts_with("VALUE") ? consumeValue : consumeType;
  bool found = false;
  if (word == "DICT" || word == "LIST")
    found = tokens.consumeGroup(word == "DICT" ? "{}" : "[]");
  else if (word == "FIELDS")
    found = tokens.consumeGroup("<>");
  else if (word == "CLAUSES")
    found = consumeClauses(tokens);
  else if (word == "SYMBOL")
    found = tokens.next().starts_with('@');
  else if (word == "NUMBER")
    found = tokens.next().find_first_of("0123456789") == 0;
  else
    found = word.ends_with('S') ? consumeList(tokens, consumeOne) : consumeOne(tokens);
  if (!found)
    return std::nullopt;
  return StringRef(first.begin(), tokens.getPosition() - first.begin());
}

/// Matches the words of a pattern after its first.
static bool match(StringRef pattern, Tokens &tokens, SmallVectorImpl<StringRef> &captures) {
  return llvm::all_of(llvm::split(pattern.split(' ').second, ' '), [&](StringRef word) {
    if (word.consume_front("~"))
      return tokens.peek() != word;
    if (!llvm::isUpper(word[0]))
      return tokens.consume(word);
    std::optional<StringRef> captured = capture(word, tokens);
    captures.push_back(captured.value_or(""));
    return captured.has_value();
  });
}

static void substitute(StringRef replacement, Captures captures, StringRef derived,
                       std::string &out) {
  while (!replacement.empty()) {
    auto [literal, rest] = replacement.split('$');
    out += literal;
    if (!rest.empty())
      out += rest[0] == '?' ? derived : captures[rest[0] - '0'];
    replacement = rest.substr(1);
  }
}

std::optional<Respelling> respell(StringRef text) {
  llvm::StringMap<SmallVector<const Spelling *>> byName;
  for (const Spelling &spelling : kSpellings)
    byName[spelling.pattern.split(' ').first].push_back(&spelling);

  Respelling result;
  size_t copied = 0;
  Tokens tokens(text);
  for (StringRef name = tokens.next(); !name.empty(); name = tokens.next()) {
    if (name == "dense")
      tokens.skipLiteral();
    // No name is long, and hashing a string of weights would be.
    if (name.size() > 64 || !name.contains('.'))
      continue;
    auto rows = byName.find(name);
    if (rows == byName.end() && name.ltrim('"').starts_with("tosa."))
      rows = byName.find(name[0] == '"' ? "\"tosa.*\"" : "tosa.*");
    if (rows == byName.end())
      continue;
    for (const Spelling *spelling : rows->second) {
      Tokens after = tokens;
      SmallVector<StringRef> captures = {name};
      if (!match(spelling->pattern, after, captures))
        continue;
      Derived derived = spelling->derive ? spelling->derive(captures) : "";
      if (!derived)
        continue;
      if (result.edits.empty())
        result.text.reserve(text.size() + text.size() / 8);
      size_t oldBegin = name.data() - text.data();
      result.text += text.slice(copied, oldBegin);
      size_t begin = result.text.size();
      substitute(spelling->replacement, captures, *derived, result.text);
      tokens = after;
      copied = tokens.getPosition() - text.data();
      result.edits.push_back({begin, result.text.size(), oldBegin, copied});
      break;
    }
  }
  if (result.edits.empty())
    return std::nullopt;
  result.text += text.substr(copied);
  return result;
}

size_t Respelling::getOldOffset(size_t offset) const {
  auto after = llvm::partition_point(edits, [&](const Edit &edit) { return edit.begin <= offset; });
  if (after == edits.begin())
    return offset;
  const Edit &edit = *std::prev(after);
  return offset < edit.end ? edit.oldBegin : edit.oldEnd + (offset - edit.end);
}

} // namespace stepwell
