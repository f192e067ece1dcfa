"""Times himalaya's torch_cuda back end for gpu.R, and prints the seconds of a cold and a warm fit.

python bench/gpu.py FILE FOLDS ROWS WIDTH...

FILE holds column-major float32 matrices of those widths: the spaces, and then the targets.
"""
import sys
import time

import numpy as np
import torch
from himalaya.backend import set_backend
from himalaya.kernel_ridge import MultipleKernelRidgeCV

folds, rows, *widths = map(int, sys.argv[2:])
columns = np.fromfile(sys.argv[1], "f4").reshape(-1, rows)
*spaces, y = [np.ascontiguousarray(part.T) for part in np.split(columns, np.cumsum(widths)[:-1])]
backend = set_backend("torch_cuda")
settings = dict(n_iter=20, alphas=np.logspace(0, 8, 20), n_targets_batch=20000, progress_bar=False)

for _ in range(2):
    start = time.perf_counter()
    kernels = backend.stack([x @ x.T for x in map(backend.asarray, spaces)])
    MultipleKernelRidgeCV("precomputed", cv=folds, solver_params=settings).fit(kernels, y)
    torch.cuda.synchronize()
    print(time.perf_counter() - start)
