"""The text of the GPU's programs. It depends on a kernel's structure alone, not on its numbers."""

from typing import Any

import numpy as np

from krigo import _core

OPTIONS = "--std=c++20", "--device-as-default-execution-space"
WARPS = 8


def together(tree: _core.KernelTree) -> int:
    """The queries of a thread. They share each training row that it reads, but need registers."""
    return 2 if len(tree.features) <= 16 else 1


def _precision(dtype: Any) -> str:
    return f"using T = {'float' if dtype == np.float32 else 'double'};\n"


def rows_source(dtype: Any) -> str:
    return _precision(dtype) + _core.rows_source


def covariance_source(tree: _core.KernelTree, dtype: Any) -> str:
    sizes = f"features = {len(tree.features)}, warps = {WARPS}, together = {together(tree)}"
    steps = [f"    const T k{i} = {_value(node, f'p[{i}]')};" for i, node in enumerate(tree.nodes)]
    return "\n".join(
        [
            f"{_precision(dtype)}constexpr int {sizes};",
            _core.covariance_source,
            "__forceinline__ T krigo::device::covariance(const Pair& pair, const T* p) {",
            *steps,
            f"    return k{len(steps) - 1};\n}}\n",
        ]
    )


def _value(node: _core.Node, p: str) -> str:
    left, right, first = f"k{node.left}", f"k{node.right}", node.first_feature
    features = f"{first}, {first + node.features - node.levels}, {first + node.features}"
    return {
        "sum": f"{left} + {right}",
        "product": f"{left} * {right}",
        "power": f"raise({left}, {node.parameter!r})",
        "blend": f"fma({p} / (1 + {p}), {left}, 1 / (1 + {p}))",
        "constant": p,
        "white": f"pair.is_same ? {p} : 0",
        "radial": f'pair.radial<"{node.family}", {features}>({p})',
        "dot_product": f"pair.dot_product<{features}>({p} * {p})",
        "amplitude": f"pair.dot_product<{features}>(0)",
    }[node.kind]
