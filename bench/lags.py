"""Times MNE's ReceptiveField on the recording that bench/lags.R wrote.

usage: lags.py FOLDER SAMPLES CHANNELS LAGS ALPHA
Prints its seconds and its peak memory in MB beyond the data, and writes its coefficients.
"""

import re
import sys
import time

import mne
import numpy as np
from mne.decoding import ReceptiveField


def megabytes(field):
    with open("/proc/self/status") as status:
        return int(re.search(field + r":\s*(\d+)", status.read())[1]) * 1024 / 1e6


folder, (samples, channels, lags), alpha = sys.argv[1], map(int, sys.argv[2:5]), float(sys.argv[5])
mne.set_log_level("ERROR")
x = np.ascontiguousarray(np.fromfile(folder + "/x").reshape(channels, samples).T)
y = np.fromfile(folder + "/y")[:, None]
with open("/proc/self/clear_refs", "w") as refs:
    refs.write("5")
held, start = megabytes("VmRSS"), time.perf_counter()
model = ReceptiveField(0, lags - 1, sfreq=1, estimator=alpha).fit(x, y)
print(time.perf_counter() - start, megabytes("VmHWM") - held)
model.coef_[0].T.tofile(folder + "/coef")
