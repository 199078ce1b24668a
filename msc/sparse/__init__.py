"""Sparse tensors, with MindSpore's conventions. All of it is plain NumPy, which is compiled and differentiated."""

from msc.sparse.maps import MapTensor
from msc.sparse.rows import RowTensor
from msc.sparse.tensors import COOTensor, CSRTensor

__all__ = ["COOTensor", "CSRTensor", "MapTensor", "RowTensor"]
