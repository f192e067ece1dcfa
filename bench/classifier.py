"""Runs scikit-learn's ridge classifiers on the data that bench/classifier.R wrote.

usage: classifier.py DIRECTORY ROWS COLUMNS TASK
"classes" writes RidgeClassifier's predictions at each alpha. "folds" and "loo" print the CPU
seconds and the alpha of RidgeClassifierCV.
"""

import sys
import time

import numpy as np
from sklearn.linear_model import RidgeClassifier, RidgeClassifierCV
from sklearn.model_selection import PredefinedSplit

directory, row_count, column_count, task = sys.argv[1], *map(int, sys.argv[2:4]), sys.argv[4]


def read_values(name):
    return np.fromfile(f"{directory}/{name}")


x = np.ascontiguousarray(read_values("x").reshape(column_count, row_count).T)
y, folds, alphas = read_values("y").astype(int), read_values("folds"), read_values("alphas")
if task == "classes":
    train = folds > 1
    fits = (RidgeClassifier(alpha).fit(x[train], y[train]) for alpha in alphas)
    np.array([fit.predict(x[~train]) for fit in fits], float).tofile(f"{directory}/classes")
else:
    start = time.process_time()
    fit = RidgeClassifierCV(alphas, cv=PredefinedSplit(folds) if task == "folds" else None)
    fit.fit(x, y)
    print(time.process_time() - start, fit.alpha_)
