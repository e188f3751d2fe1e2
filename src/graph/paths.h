#pragma once
#include <cstdint>
#include <string>
#include <vector>

#include "firkin/graph.h"

namespace firkin {

/// A value that a node holds, as a user would reach it. The tuples and dicts that merely carry an
/// object's attributes are looked through.
struct Member {
  enum class Role : std::uint8_t {
    Index,      ///< `[position]`
    Value,      ///< `[key]`
    Attribute,  ///< `.key`
    Key,        ///< a dict's key or a set's element
    Argument,   ///< an argument of the object's constructor
    State,      ///< state that is not a dict of attributes
    Self,       ///< what a method is bound to
    Class,      ///< an object's class, where that is stored as code
    Variable,   ///< a variable in a function's closure
    Global,     ///< a global that a function uses
    Part,       ///< something that the node is made with, such as its class or dtype
  };

  Role role;
  NodeId key;
  std::uint32_t position;
  NodeId value;
  /// Where the value is held, if its holder could be loaded with None there: a node, and the index
  /// among its children.
  NodeId carrier = kNone;
  std::uint32_t slot = 0;

  /// The step from the holder to this member, such as ".steps", "[0]" or "['k']".
  std::string step(const Graph& graph) const;
};

std::vector<Member> members_of(const Graph& graph, NodeId id);

/// The shortest path from the root to each node, such as "model.steps[0][1]". Borrows the graph.
/// Making one walks the whole graph, so make it only once a path is needed.
class Paths {
 public:
  explicit Paths(const Graph& graph);
  std::string to(NodeId id) const;

 private:
  struct Link {
    NodeId holder = kNone;
    Member member{};
  };

  const Graph& graph_;
  std::vector<Link> links_;
};

}  // namespace firkin
