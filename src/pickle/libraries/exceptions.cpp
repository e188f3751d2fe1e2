#include <cerrno>
#include <map>

#include "pickle/libraries/libraries.h"
#include "policy/catalog.h"

// An exception is pickled as a call of its class. The adapter never calls `__init__`, so what that
// would have worked out from the arguments is worked out here.

namespace firkin::pickle {
namespace {

constexpr std::string_view kSystemErrors =
    "BlockingIOError BrokenPipeError ChildProcessError ConnectionAbortedError ConnectionError "
    "ConnectionRefusedError ConnectionResetError FileExistsError FileNotFoundError "
    "InterruptedError IsADirectoryError NotADirectoryError OSError PermissionError "
    "ProcessLookupError TimeoutError";

/// `OSError(number, text)` is an instance of a subclass, and protocols below 3 rely on that.
std::string class_for(const std::string& type, const std::vector<Form>& args) {
  static const std::map<std::int64_t, const char*> subclasses{
      {EACCES, "PermissionError"},
      {EAGAIN, "BlockingIOError"},
      {EALREADY, "BlockingIOError"},
      {ECHILD, "ChildProcessError"},
      {ECONNABORTED, "ConnectionAbortedError"},
      {ECONNREFUSED, "ConnectionRefusedError"},
      {ECONNRESET, "ConnectionResetError"},
      {EEXIST, "FileExistsError"},
      {EINPROGRESS, "BlockingIOError"},
      {EINTR, "InterruptedError"},
      {EISDIR, "IsADirectoryError"},
      {ENOENT, "FileNotFoundError"},
      {ENOTDIR, "NotADirectoryError"},
      {EPERM, "PermissionError"},
      {EPIPE, "BrokenPipeError"},
      {ESHUTDOWN, "BrokenPipeError"},
      {ESRCH, "ProcessLookupError"},
      {ETIMEDOUT, "TimeoutError"}};
  if (type != "OSError" || args.size() < 2 || args.size() > 5 || !args[0].is(Kind::Int))
    return type;
  const auto found = subclasses.find(args[0].integer());
  return found == subclasses.end() ? type : found->second;
}

void name_each(Draft::Fields& members, std::string_view names, const std::vector<Form>& values) {
  const auto words = split_words(names);
  for (std::size_t i = 0; i < std::min(words.size(), values.size()); ++i) {
    if (!values[i].is_none() && words[i] != "_") members.emplace_back(words[i], values[i]);
  }
}

Draft::Fields members_from(const std::string& type, std::vector<Form>& args) {
  Draft::Fields members;
  if (is_word_of(type, kSystemErrors) && args.size() >= 2 && args.size() <= 5) {
    if (type == "BlockingIOError" && args.size() > 2 && args[2].is(Kind::Int)) unknown_form();
    name_each(members, "errno strerror filename _ filename2", args);
    if (args.size() > 2 && !args[2].is_none()) args.erase(args.begin() + 2, args.end());
  } else if (is_word_of(type, "SyntaxError IndentationError TabError")) {
    name_each(members, "msg", args);
    if (args.size() == 2) {
      name_each(members, "filename lineno offset text end_lineno end_offset", args[1].items(4, 6));
    }
  } else if (type == "UnicodeDecodeError" && args.size() == 5) {
    const auto bytes = args[1].draft().as_bytes(args[1]);
    if (!bytes) unknown_form();
    args[1] = args[1].at(*bytes);
    name_each(members, "encoding object start end reason", args);
  } else if (type == "UnicodeEncodeError") {
    name_each(members, "encoding object start end reason", args);
  } else if (type == "UnicodeTranslateError") {
    name_each(members, "object start end reason", args);
  } else if (type == "StopIteration") {
    name_each(members, "value", args);
  } else if (type == "SystemExit" && !args.empty()) {
    members.emplace_back("code", args.size() == 1 ? args[0] : args[0].add_tuple(args));
  } else if (is_word_of(type, "ImportError ModuleNotFoundError") && args.size() == 1) {
    name_each(members, "msg", args);
  }
  return members;
}

void exception(const Form& error) {
  Draft& draft = error.draft();
  error.expect_no_contents();
  auto args = error.slot(ObjectNode::kArgs).items();
  const std::string type = class_for(error.class_name(), args);
  Attributes attributes(error.state());
  Draft::Fields members = members_from(type, args);
  if (is_word_of(type, "AttributeError ImportError ModuleNotFoundError NameError")) {
    for (const std::string_view name : {"name", "name_from", "path"}) {
      if (const auto value = attributes.take_any(name)) members.emplace_back(name, *value);
    }
  }
  std::vector<NodeId> group;
  if (type.ends_with("Group")) {
    if (args.size() != 2) unknown_form();
    group = {args[0], error.add_tuple(args[1].items())};
  }
  const Form all_args = attributes.take_or("args", error.add_tuple(args));
  const Form notes = attributes.take_or("__notes__");
  error.adapt("builtins", type, "builtins.exception", {{"group", draft.tuple(group)}},
              draft.dict({{"args", all_args},
                          {"members", draft.dict(members)},
                          {"notes", notes},
                          {"attributes", attributes.dict()},
                          {"cause", kNone},
                          {"context", kNone},
                          {"suppress_context", kFalse}}));
}

}  // namespace

void add_exceptions(Table& table) {
  table.add("builtins", "", [](Draft& draft, NodeId id) {
    const Form object(draft, id);
    const Entry* entry = find_entry("builtins", object.class_name());
    return entry != nullptr && entry->via == "builtins.exception" &&
           Table::attempt(exception, object);
  });
}

}  // namespace firkin::pickle
