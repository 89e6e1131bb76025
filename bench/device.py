"""A million queries on a GPU, beside GPyTorch on the same card and the card's matrix rate."""

import time
from contextlib import ExitStack
from functools import partial
from itertools import product
from statistics import median

import cupy as cp
import gpytorch
import numpy as np
import torch
from gpytorch import settings

import krigo
from bench.problems import NOISE, kernel, scales, synthetic
from bench.timing import Seconds, against, agree

QUERIES, INPUTS = 10**6, 8
CARD = cp.cuda.runtime.getDeviceProperties(0)["name"].decode()


def timed(call, repeats=3):
    result, times = call(), []
    for _ in range(repeats):
        torch.cuda.synchronize()
        start = time.perf_counter()
        call()
        torch.cuda.synchronize()
        times.append(time.perf_counter() - start)
    return median(times), result


def matrix_rate(size=8192):
    A = cp.random.default_rng(0).standard_normal((size, size))
    return 2 * size**3 / timed(lambda: A @ A, 7)[0]


class Theirs(gpytorch.models.ExactGP):
    """The same model as `kernel(INPUTS, family)`."""

    def __init__(self, X, y, family):
        noise, kernels = gpytorch.likelihoods.GaussianLikelihood(), gpytorch.kernels
        super().__init__(torch.as_tensor(X), torch.as_tensor(y), noise)
        kind = kernels.RBFKernel if family == "RBF" else kernels.MaternKernel
        self.covariance = kernels.ScaleKernel(kind(ard_num_dims=INPUTS))
        self.double()
        self.covariance.base_kernel.lengthscale = torch.as_tensor(scales(INPUTS))
        self.covariance.outputscale, noise.noise = torch.tensor([1.5, NOISE], dtype=torch.float64)
        self.cuda().eval()

    def forward(self, X):
        return gpytorch.distributions.MultivariateNormal(X.new_zeros(len(X)), self.covariance(X))

    def predict(self, Q, std, chunk, cached):
        """It forms the covariance among a chunk's queries too.

        `cached` keeps the inverse of the exact factor."""
        with ExitStack() as stack:
            for setting in (
                torch.no_grad(),
                settings.debug(False),
                settings.max_cholesky_size(10**6),
                settings.skip_posterior_variances(not std),
                settings.fast_pred_var(cached),
            ):
                stack.enter_context(setting)
            found = map(self, Q.split(chunk))
            if not std:
                return torch.cat([each.mean for each in found])
            means, variances = zip(*((each.mean, each.variance) for each in found), strict=True)
            return torch.cat(means), (torch.cat(variances) + NOISE).sqrt()

    @torch.no_grad()
    def timed_by_hand(self, Q, std):
        """Its kernel alone, with the algebra written in PyTorch and the factor inverted before."""
        (X,), y = self.train_inputs, self.train_targets
        identity = torch.eye(len(y)).to(X)
        factor = torch.linalg.cholesky(self.covariance(X).to_dense() + NOISE * identity)
        root = torch.linalg.solve_triangular(factor, identity, upper=False).T.contiguous()
        alpha = root @ (y @ root)

        def of_chunk(chunk):
            k = self.covariance(chunk, X).to_dense()
            if not std:
                return (k @ alpha,)
            return k @ alpha, (1.5 + NOISE - (k @ root).square().sum(1)).sqrt()

        def predict():
            found = tuple(
                map(torch.cat, zip(*map(of_chunk, Q.split(2**27 // len(y))), strict=True))
            )
            return found if std else found[0]

        return timed(predict)

    def timed_at_its_best(self, Q, std):
        options = product((2048, 4096, 8192, 16384), (False, True)[: 1 + std])
        trial = Q[: 2**15]
        best = min(options, key=lambda each: timed(partial(self.predict, trial, std, *each), 1)[0])
        return timed(partial(self.predict, Q, std, *best))


def on_host(results):
    return tuple(map(on_host, results)) if isinstance(results, tuple) else results.cpu().numpy()


def rows():
    rate, Q = matrix_rate(), synthetic(QUERIES, INPUTS, seed=1)[0]
    yield {"card": CARD, "float64 matrix product, TFLOP/s": round(rate / 1e12, 1)}
    resident = torch.as_tensor(Q).cuda()
    for n, (family, std) in product(
        (500, 2000, 10_000), (("RBF", False), ("Matern 5/2", False), ("Matern 5/2", True))
    ):
        X, y = synthetic(n, INPUTS)
        model = krigo.GaussianProcessRegressor(kernel(INPUTS, family), alpha=0, optimizer=None)
        predict = model.fit(X, y).predictor(device="cuda")
        ours, result = timed(partial(predict, resident, std))
        travelling, from_host = timed(partial(predict, Q, std))
        peer = Theirs(X, y, family)
        theirs, expected = peer.timed_at_its_best(resident, std)
        by_hand, also = peer.timed_by_hand(resident, std)
        torch.cuda.empty_cache()
        agree(on_host(result), on_host(expected), 1e-8)
        agree(on_host(result), on_host(also), 1e-8)
        agree(on_host(result), from_host)
        agree(predict(Q[:5000], std), model.predict(Q[:5000], std))
        try:
            single = Seconds(timed(partial(model.predictor(np.float32), resident, std))[0])
        except ValueError:
            single = "refused"
        yield {
            "rows": n,
            "kernel": family,
            "work": "mean, std" if std else "mean",
            "krigo": Seconds(ours),
            "GPyTorch": against(ours, theirs, 2 if std else 10),
            "its kernel, by hand": against(ours, by_hand),
            "of the matrix rate": f"{QUERIES * n**2 / ours / rate:.0%}" if std else "",
            "from NumPy": Seconds(travelling),
            "float32": single,
        }
