#include "graph/byte_io.h"
#include "pickle/libraries/libraries.h"

// scipy made its modules private in 1.8. Sparse matrices and spatial structures are here.

namespace firkin::pickle {
namespace {

Attributes sparse_attributes(const Form& matrix) {
  matrix.slot(ObjectNode::kArgs).items(0, 0);
  Attributes state(matrix.state());
  // This became the class's in scipy 0.18.
  state.drop("format");
  std::vector<NodeId> shape;
  for (const Form& extent : state.get("_shape").items(1, 64)) {
    shape.push_back(matrix.add_int(extent.integer()));
  }
  state.set("_shape", matrix.draft().tuple(shape));
  return state;
}

void sparse(const Form& matrix) { sparse_attributes(matrix).store_in(matrix); }

void coordinates(const Form& matrix) {
  matrix.expect_no_contents();
  Attributes state = sparse_attributes(matrix);
  const NodeId axes = state.has("coords")
                          ? state.take("coords")
                          : matrix.add_tuple({state.take("row"), state.take("col")});
  const Draft::Fields fields{
      {"_shape", state.take("_shape")},
      {"coords", axes},
      {"data", state.take("data")},
      {"has_canonical_format", state.take_or("has_canonical_format", kFalse)}};
  matrix.draft().adapt(matrix, matrix.callee(), "scipy_sparse.coo", fields, state.dict_or_none());
}

/// It is a dict. Newer releases keep the entries in an attribute, and pickle them both ways.
void dictionary(const Form& matrix) {
  Draft& draft = matrix.draft();
  if (!matrix.slot(ObjectNode::kItems).is_none()) unknown_form();
  Attributes state = sparse_attributes(matrix);
  const NodeId entries =
      state.has("_dict")
          ? state.take("_dict")
          : draft.graph().add_node(Kind::Dict, draft.parts(matrix.slot(ObjectNode::kEntries)));
  const Draft::Fields fields{
      {"_shape", state.take("_shape")}, {"dtype", state.take("dtype")}, {"_dict", entries}};
  draft.adapt(matrix, matrix.callee(), "scipy_sparse.dok", fields, state.dict_or_none());
}

/// The nodes are a copy of scipy's memory, nine words each, which the audit then checks.
NodeId tree_nodes(const Form& saved, std::int64_t points) {
  constexpr std::size_t kWords = 9, kAxis = 0, kSplit = 2, kEnd = 4, kAddresses = 5, kChildren = 7;
  std::string_view bytes;
  if (saved.is(Kind::Array) && saved.letter() == 'S') {
    const ArrayNode array(saved.graph(), saved);
    bytes = as_text(saved.graph().buffer(array.storage())->stable_memory().bytes);
  } else {
    bytes = saved.bytes();
  }
  // scipy would take any bytes for nodes, so trust is no way out.
  if (bytes.empty() || bytes.size() % (8 * kWords) != 0 ||
      load<std::int64_t>(as_bytes(bytes).data() + 8 * kEnd) != points) {
    refuse("scipy before 0.19 or on a 32-bit machine", "its nodes are laid out in another way");
  }
  saved.draft().budget().spend_bytes(bytes.size());
  std::vector<std::int64_t> words(bytes.size() / 8);
  std::memcpy(words.data(), bytes.data(), bytes.size());
  for (std::size_t node = 0; node < words.size(); node += kWords) {
    std::int64_t* word = &words[node];
    word[kAddresses] = word[kAddresses + 1] = 0;
    if (word[kAxis] == -1) word[kSplit] = word[kChildren] = word[kChildren + 1] = 0;
  }
  return add_numbers(saved.draft(), "<i8", words,
                     {static_cast<std::int64_t>(words.size() / kWords), kWords});
}

/// `(nodes, data, n, m, leafsize, maxes, mins, indices, boxsize, halves of that)`
void spatial_tree(const Form& tree) {
  tree.expect_no_contents();
  const auto args = tree.slot(ObjectNode::kArgs).items(0, 1);
  const Form type = args.empty() ? tree.callee() : args[0];
  if (!type.is(Kind::Global) || !type.is_a("scipy", "KDTree cKDTree")) unknown_form();
  const auto state = tree.state().items(10, 10);
  tree.draft().adapt(tree, type, "scipy_spatial.tree",
                     {{"data", state[1]},
                      {"leafsize", state[4]},
                      {"maxes", state[5]},
                      {"mins", state[6]},
                      {"indices", state[7]},
                      {"boxsize", state[8]},
                      {"nodes", tree_nodes(state[0], state[2].integer())}});
}

void triangulation(const Form& value) {
  Attributes state(value.only_state());
  state.rename("_points", "points");
  state.set_default("furthest_site", kFalse);
  state.set_default("good", kNone);
  Draft::Fields fields;
  for (const auto name : split_words("points simplices neighbors equations coplanar good "
                                     "paraboloid_scale paraboloid_shift furthest_site")) {
    fields.emplace_back(name, state.take(name));
  }
  state.drop(
      "_qhull _transform _vertex_neighbor_vertices _vertex_to_simplex _vertices vertices "
      "max_bound min_bound ndim npoints nsimplex");
  value.draft().adapt(value, value.callee(), "scipy_spatial.triangulation", fields,
                      state.dict_or_none());
}

}  // namespace

void add_scipy(Table& table) {
  table.move("scipy.sparse.bsr scipy.sparse._arrays", "bsr_array bsr_matrix", "scipy.sparse._bsr");
  table.move("scipy.sparse.coo scipy.sparse._arrays", "coo_array coo_matrix", "scipy.sparse._coo");
  table.move("scipy.sparse.csc scipy.sparse._arrays", "csc_array csc_matrix", "scipy.sparse._csc");
  table.move("scipy.sparse.csr scipy.sparse._arrays", "csr_array csr_matrix", "scipy.sparse._csr");
  table.move("scipy.sparse.dia scipy.sparse._arrays", "dia_array dia_matrix", "scipy.sparse._dia");
  table.move("scipy.sparse.dok scipy.sparse._arrays", "dok_array dok_matrix", "scipy.sparse._dok");
  table.move("scipy.sparse.lil scipy.sparse._arrays", "lil_array lil_matrix", "scipy.sparse._lil");
  table.rule<sparse>(
      "scipy.sparse._bsr scipy.sparse._csc scipy.sparse._csr scipy.sparse._dia scipy.sparse._lil",
      "");
  table.rule<coordinates>("scipy.sparse._coo", "coo_array coo_matrix");
  table.rule<dictionary>("scipy.sparse._dok", "dok_array dok_matrix");

  table.move("scipy.spatial.ckdtree", "", "scipy.spatial._ckdtree");
  table.move("scipy.spatial.kdtree", "", "scipy.spatial._kdtree");
  table.move("scipy.spatial.qhull", "", "scipy.spatial._qhull");
  table.rule<spatial_tree>("scipy.spatial._ckdtree", "cKDTree new_object");
  table.rule<spatial_tree>("scipy.spatial._kdtree", "KDTree");
  table.rule<triangulation>("scipy.spatial._qhull", "Delaunay");

  table.move("scipy.optimize.optimize", "", "scipy.optimize._optimize");
  table.move("scipy.optimize.lbfgsb", "", "scipy.optimize._lbfgsb_py");
  table.move("scipy.special._ufuncs scipy.special._special_ufuncs", "", "scipy.special");
}

}  // namespace firkin::pickle
