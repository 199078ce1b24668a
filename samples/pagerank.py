"""PageRank by power iteration, on a CSR matrix that is built at run time from a list of links."""

import numpy as np

import msc
from msc.sparse import COOTensor


@msc.export("i64[links, 2], int")
def pagerank(links, pages, damping=0.85, tolerance=1e-12):
    """Each row of `links` is (from, to). A page without links shares its rank among all."""
    graph = COOTensor(links, np.ones(len(links)), (pages, pages))
    degree = graph.sum(axis=1)
    inflow = (graph.T / np.maximum(degree, 1)).to_csr()
    rank = np.full(pages, 1 / pages)
    while True:
        stranded = rank[degree == 0].sum()
        previous, rank = rank, damping * (inflow @ rank + stranded / pages) + (1 - damping) / pages
        if np.abs(rank - previous).sum() < tolerance:
            return rank
