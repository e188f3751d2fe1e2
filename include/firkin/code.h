#pragma once
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "firkin/graph.h"

// The user's own functions and classes, as they are stored. docs/code.md has the details.

namespace firkin {

/// Named access to a Code node of a well-formed graph, which it borrows.
struct CodeNode {
  /// The numbers are part of the file format.
  enum class Form : std::uint8_t {
    Function = 0,
    Class = 1,
    Module = 2,
    Cell = 3,      ///< A variable that closures share.
    Bytecode = 4,  ///< A function whose source was not found.
    Opaque = 5,    ///< Another serializer's code. Only its name is kept, for the caller to replace.
  };
  /// Added to the form when the module could be imported, and then held this under its name.
  static constexpr std::uint8_t kImportable = 0x10;
  /// Starts the name of a value that is a module which a function imports as it runs.
  static constexpr std::string_view kImportPrefix = "import ";

  /// The order of the children. Those before kMembers are needed to make it.
  enum Slot : std::uint8_t { kModule, kName, kSource, kRecipe, kMembers, kValues, kSlotCount };

  CodeNode(const Graph& graph, NodeId id)
      : form(static_cast<Form>(graph.tag(id) & ~kImportable)),
        importable((graph.tag(id) & kImportable) != 0),
        module(graph.text(graph.child(id, kModule))),
        name(graph.text(graph.child(id, kName))),
        source(graph.child(id, kSource)),
        recipe(graph.child(id, kRecipe)),
        members(graph.child(id, kMembers)),
        values(graph.child(id, kValues)) {}

  /// "module.name", or just the module's name for a module.
  std::string dotted() const {
    return std::string(module).append(name.empty() ? "" : ".").append(name);
  }
  bool is_function() const { return form == Form::Function || form == Form::Bytecode; }
  /// Whether the file holds enough to make it.
  bool is_stored() const {
    return form != Form::Opaque && (form != Form::Module || !importable || recipe != kNone);
  }

  Form form;
  bool importable;
  std::string_view module;
  std::string_view name;  ///< As `__qualname__`. Empty for a module or cell.
  NodeId source;          ///< A Str, Bytes for Form::Bytecode, or None.
  // Each of these is None, or a Tuple in which names and values alternate.
  NodeId recipe;   ///< What it is made from, such as bases or a closure.
  NodeId members;  ///< Attributes that belong to its definition, such as methods or defaults.
  NodeId values;   ///< What it captured: globals, a class's data, a cell's contents.
};

/// Adds the node for code that a pickle holds as bytecode, under the name that it had.
NodeId add_opaque_code(Graph& graph, std::string_view module, std::string_view name);

/// The nodes that the root reaches without looking inside any Code node, those nodes included.
std::vector<bool> find_exposed(const Graph& graph);

}  // namespace firkin
