"""scikit-learn's side of bench/inducing.R, which writes the data and runs this.

Prints the seconds of the fit, its peak megabytes beyond the inputs, and the error on new rows.
"""

import re
import sys
import time
from pathlib import Path

import numpy as np
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import RidgeCV
from sklearn.pipeline import make_pipeline

folder = Path(sys.argv[1])
columns, targets, points = map(int, sys.argv[2:5])
length_scale = float(sys.argv[5])


def read(name, width):
    return np.fromfile(folder / name).reshape(width, -1).T


def peak_megabytes():
    status = Path("/proc/self/status").read_text()
    return int(re.search(r"VmHWM:\s*(\d+)", status)[1]) * 1024 / 1e6


x, y = read("x", columns), read("y", targets)
model = make_pipeline(
    Nystroem(gamma=0.5 / length_scale**2, n_components=points, random_state=1),
    RidgeCV(np.fromfile(folder / "alphas"), alpha_per_target=True),
)
held, start = peak_megabytes(), time.perf_counter()
model.fit(x, y)
seconds, peak = time.perf_counter() - start, peak_megabytes() - held
print(seconds, peak, np.mean((model.predict(read("new.x", columns)) - read("new.y", targets)) ** 2))
