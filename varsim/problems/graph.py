"""Which states lead to which."""

from typing import Any

import numpy as np

from varsim.common.arrays import Bools, Ints


def reachable(source: Ints, target: Ints, roots: Bools) -> Bools:
    """The ``roots`` and every node that edges from ``source`` to ``target`` lead to from them."""
    from scipy.sparse import csgraph, csr_array

    hub, first = len(roots), np.flatnonzero(roots)  # one extra node leads to every root
    rows = np.concatenate([source, np.full(len(first), hub)], dtype=np.int32)
    columns = np.concatenate([target, first], dtype=np.int32)
    graph: Any = csr_array((np.ones(len(rows), bool), (rows, columns)), shape=(hub + 1, hub + 1))
    found = np.zeros(hub + 1, bool)
    found[csgraph.breadth_first_order(graph, hub, return_predecessors=False)] = True
    return found[:hub]
