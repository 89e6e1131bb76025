"""scikit-learn's kernels, and three more that also work in scikit-learn's own regressor."""

from sklearn.gaussian_process.kernels import (
    RBF,
    CompoundKernel,
    ConstantKernel,
    DotProduct,
    Exponentiation,
    ExpSineSquared,
    Hyperparameter,
    Kernel,
    Matern,
    PairwiseKernel,
    Product,
    RationalQuadratic,
    Sum,
    WhiteKernel,
)

from krigo.kernels._classes import OnColumns, Spherical, Triangular

__all__ = [
    "RBF",
    "CompoundKernel",
    "ConstantKernel",
    "DotProduct",
    "ExpSineSquared",
    "Exponentiation",
    "Hyperparameter",
    "Kernel",
    "Matern",
    "OnColumns",
    "PairwiseKernel",
    "Product",
    "RationalQuadratic",
    "Spherical",
    "Sum",
    "Triangular",
    "WhiteKernel",
]
