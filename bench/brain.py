"""Times himalaya, in single precision, on the `brain` problem of scale.R.

python bench/brain.py TARGETS CANDIDATES
"""
import sys
import time

import numpy as np
from himalaya.kernel_ridge import MultipleKernelRidgeCV

targets, candidates = map(int, sys.argv[1:])
rng = np.random.default_rng(1)
spaces = [rng.standard_normal((3600, p), "f4") / np.sqrt(np.arange(1, p + 1, dtype="f4"))
          for p in (6820, 26220)]
y = rng.standard_normal((3600, targets), "f4")
settings = dict(n_iter=candidates, alphas=np.logspace(-2, 6, 25), n_targets_batch=500, progress_bar=False)

start = time.perf_counter()
kernels = np.stack([x @ x.T for x in spaces])
MultipleKernelRidgeCV("precomputed", cv=12, solver_params=settings).fit(kernels, y)
print(time.perf_counter() - start)
