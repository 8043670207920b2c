"""Which states lead to which."""

import numpy as np

from varsim.common.arrays import Bools, Ints


def reachable(source: Ints, target: Ints, roots: Bools) -> Bools:
    """The ``roots`` and every node that edges from ``source`` to ``target`` lead to from them."""
    from scipy.sparse import csgraph, csr_array

    hub, first = len(roots), np.flatnonzero(roots)  # one extra node leads to every root
    ends = (source, np.full(len(first), hub)), (target, first)
    edges = tuple(np.concatenate(parts, dtype=np.int32) for parts in ends)
    graph = csr_array((np.ones(len(edges[0]), bool), edges), shape=(hub + 1, hub + 1))
    found = np.zeros(hub + 1, bool)
    found[csgraph.breadth_first_order(graph, hub, return_predecessors=False)] = True
    return found[:hub]


def strong_components(source: Ints, target: Ints, nodes: int) -> Ints:
    """A label for each node, which two share if each leads to the other."""
    from scipy.sparse import csgraph, csr_array

    graph = csr_array((np.ones(len(source)), (source, target)), shape=(nodes, nodes))
    return np.asarray(csgraph.connected_components(graph, connection="strong")[1], np.intp)
