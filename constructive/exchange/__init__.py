"""Take a certified network to C, ONNX, NumPy, PyTorch, LaTeX or Coq, and bring in a network of your own.

onnx, torch and scikit-learn are imported only by the functions that need them.
"""

from constructive.exchange.c_code import to_c
from constructive.exchange.coq import to_coq
from constructive.exchange.latex import to_latex
from constructive.exchange.onnx_writer import to_onnx
from constructive.exchange.python_code import to_python, to_torch
from constructive.exchange.readers import MODEL_SUFFIXES, from_npz, from_onnx, from_sklearn, from_torch, read_model
from constructive.exchange.suffixes import SUFFIXES, export

__all__ = [
    "MODEL_SUFFIXES",
    "SUFFIXES",
    "export",
    "from_npz",
    "from_onnx",
    "from_sklearn",
    "from_torch",
    "read_model",
    "to_c",
    "to_coq",
    "to_latex",
    "to_onnx",
    "to_python",
    "to_torch",
]
