#include "pickle/names.h"

#include <algorithm>
#include <array>
#include <map>

#include "graph/text.h"
#include "pickle/rules.h"
#include "policy/catalog.h"

namespace firkin::pickle {
namespace {

/// Python 3 also writes these, below protocol 3.
constexpr auto kPython2 = std::to_array<Move>({
    {"__builtin__", "", "builtins", ""},
    {"__builtin__", "basestring", "builtins", "str"},
    {"__builtin__", "intern", "sys", "intern"},
    {"__builtin__", "long", "builtins", "int"},
    {"__builtin__", "reduce", "functools", "reduce"},
    {"__builtin__", "unichr", "builtins", "chr"},
    {"__builtin__", "unicode", "builtins", "str"},
    {"__builtin__", "xrange", "builtins", "range"},
    {"exceptions", "", "builtins", ""},
    {"exceptions", "StandardError", "builtins", "Exception"},
    {"exceptions", "IOError", "builtins", "OSError"},
    {"exceptions", "EnvironmentError", "builtins", "OSError"},
    {"exceptions", "WindowsError", "builtins", "OSError"},
    {"itertools", "ifilter", "builtins", "filter"},
    {"itertools", "ifilterfalse", "itertools", "filterfalse"},
    {"itertools", "imap", "builtins", "map"},
    {"itertools", "izip", "builtins", "zip"},
    {"itertools", "izip_longest", "itertools", "zip_longest"},
    {"UserDict", "", "collections", ""},
    {"UserDict", "IterableUserDict", "collections", "UserDict"},
    {"UserList", "", "collections", ""},
    {"UserString", "", "collections", ""},
    {"_abcoll", "", "collections.abc", ""},
    {"ConfigParser", "", "configparser", ""},
    {"Cookie", "", "http.cookies", ""},
    {"cookielib", "", "http.cookiejar", ""},
    {"commands", "", "subprocess", ""},
    {"copy_reg", "", "copyreg", ""},
    {"cPickle", "", "pickle", ""},
    {"cStringIO", "", "io", ""},
    {"HTMLParser", "", "html.parser", ""},
    {"httplib", "", "http.client", ""},
    {"Queue", "", "queue", ""},
    {"repr", "", "reprlib", ""},
    {"StringIO", "", "io", ""},
    {"thread", "", "_thread", ""},
    {"urllib2", "", "urllib.request", ""},
    {"urlparse", "", "urllib.parse", ""},
    {"_elementtree", "", "xml.etree.ElementTree", ""},
});

constexpr auto kMoves = std::to_array<Move>({
    {"numpy.core.multiarray", "", "numpy._core.multiarray", ""},
    {"numpy.core._multiarray_umath", "", "numpy._core.multiarray", ""},
    {"numpy._core._multiarray_umath", "", "numpy._core.multiarray", ""},
    {"numpy.core.numeric", "_frombuffer", "numpy._core.numeric", ""},
    {"numpy.core", "_ufunc_reconstruct", "numpy._core", ""},
    {"numpy.core.memmap", "memmap", "numpy", ""},
    {"numpy._core.memmap", "memmap", "numpy", ""},
    {"numpy.core.records", "recarray", "numpy.rec", ""},
    {"numpy.core.records", "record", "numpy", ""},
    {"numpy.core.defchararray", "chararray", "numpy.char", ""},
    {"numpy.ma.core", "MaskedArray", "numpy.ma", ""},
    {"numpy.random._bit_generator", "", "numpy.random.bit_generator", ""},
    {"numpy", "float128", "numpy", "longdouble"},
    {"numpy", "complex256", "numpy", "clongdouble"},
    {"numpy", "string_", "numpy", "bytes_"},
    {"numpy", "unicode_", "numpy", "str_"},
    {"numpy", "true_divide", "numpy", "divide"},
    {"numpy.linalg.linalg", "norm", "numpy.linalg", ""},
    {"numpy.linalg._linalg", "norm", "numpy.linalg", ""},
    {"mtrand", "RandomState", "numpy.random.mtrand", ""},
    {"_loss", "", "sklearn._loss._loss", ""},
    {"dill.dill", "", "dill._dill", ""},
    {"cloudpickle.cloudpickle_fast", "", "cloudpickle.cloudpickle", ""},
    {"joblib.externals.cloudpickle.cloudpickle", "", "cloudpickle.cloudpickle", ""},
    {"joblib.externals.cloudpickle.cloudpickle_fast", "", "cloudpickle.cloudpickle", ""},
    {"pyspark.cloudpickle", "", "cloudpickle.cloudpickle", ""},
    {"pyspark.cloudpickle.cloudpickle", "", "cloudpickle.cloudpickle", ""},
    {"pyspark.cloudpickle.cloudpickle_fast", "", "cloudpickle.cloudpickle", ""},
    {"ray.cloudpickle.cloudpickle", "", "cloudpickle.cloudpickle", ""},
    {"ray.cloudpickle.cloudpickle_fast", "", "cloudpickle.cloudpickle", ""},
    {"sklearn.externals.joblib.externals.cloudpickle.cloudpickle", "", "cloudpickle.cloudpickle",
     ""},
    {"srsly.cloudpickle.cloudpickle", "", "cloudpickle.cloudpickle", ""},
    {"srsly.cloudpickle.cloudpickle_fast", "", "cloudpickle.cloudpickle", ""},
});

/// Where releases of numpy have said that its public functions and classes are.
constexpr auto kNumpyInternals = std::to_array<std::string_view>({
    "numpy._core.multiarray",
    "numpy._core.umath",
    "numpy.core._asarray",
    "numpy.core.fromnumeric",
    "numpy.core.numeric",
    "numpy.core.shape_base",
    "numpy.core.umath",
    "numpy.lib.function_base",
    "numpy.lib.nanfunctions",
    "numpy.lib.polynomial",
    "numpy.lib.shape_base",
    "numpy.lib.type_check",
    "numpy.matrixlib.defmatrix",
});

class Moves {
 public:
  void add(std::span<const Move> moves) {
    for (const Move& move : moves)
      table_[{move.old_module, move.old_name}] = {move.module, move.name};
  }

  Name apply(Name old) const {
    auto found = table_.find(old);
    if (found == table_.end()) found = table_.find({old.module, ""});
    if (found == table_.end()) return old;
    return {found->second.module, found->second.name.empty() ? old.name : found->second.name};
  }

 private:
  std::map<Name, Name> table_;
};

Moves joined(std::span<const Move> first, std::span<const Move> second = {}) {
  Moves moves;
  moves.add(first);
  moves.add(second);
  return moves;
}

}  // namespace

bool is_global_name(std::string_view module, std::string_view name) {
  return module.size() + name.size() < Graph::kLongText &&
         is_importable_name(std::string(module).append(".").append(name));
}

Name present_name(Name written, int protocol) {
  static const Moves python2 = joined(kPython2);
  static const Moves libraries = joined(kMoves, library_moves());
  Name name = libraries.apply(protocol < 3 ? python2.apply(written) : written);
  if (std::ranges::find(kNumpyInternals, name.module) != kNumpyInternals.end()) {
    const Name exported = libraries.apply({"numpy", name.name});
    if (name.name == "dtype" || find_entry(exported.module, exported.name) != nullptr)
      return exported;
  }
  // Python 2 has one module where Python 3 has a compiled one behind it.
  if (name.module == "operator" && find_entry("_operator", name.name) != nullptr) {
    name.module = "_operator";
  }
  // PyTorch's compiled functions are pickled as attributes of a private class.
  constexpr std::string_view kTorchFunctions = "_VariableFunctionsClass.";
  if (name.module == "torch._C" && name.name.starts_with(kTorchFunctions)) {
    const Name exported{"torch", name.name.substr(kTorchFunctions.size())};
    if (find_entry(exported.module, exported.name) != nullptr) return exported;
  }
  return name;
}

}  // namespace firkin::pickle
