"""`MultiLabel` beside scikit-learn's logistic regressions, by example F1."""

import warnings

import numpy as np
from common import print_table, read_label_sets, timed
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.multioutput import ClassifierChain
from sklearn.preprocessing import MaxAbsScaler
from threadpoolctl import threadpool_limits

from skstruct import MultiLabel
from skstruct.metrics import multilabel_report

N_CHAINS = 10


def f1(truth, predicted):
    return multilabel_report(truth, predicted)["example_f1"]


def peer_predictions(X, y, X_test):
    """One-vs-rest with C by cross-validation, and a vote of classifier chains with that C."""
    scaler = MaxAbsScaler().fit(X)
    X, X_test = scaler.transform(X), scaler.transform(X_test)
    search = GridSearchCV(
        OneVsRestClassifier(LogisticRegression(solver="liblinear")),
        {"estimator__C": [0.1, 1, 10, 100]},
        scoring=lambda model, X, y: f1(y, model.predict(X)),
        cv=3,
    ).fit(X, y)
    varies, votes = y.min(axis=0) < y.max(axis=0), np.zeros((X_test.shape[0], y.shape[1]))
    for seed in range(N_CHAINS):
        chain = ClassifierChain(search.best_estimator_.estimator, order="random", random_state=seed)
        votes[:, varies] += chain.fit(X, y[:, varies]).predict(X_test)
    return search.predict(X_test), (votes >= N_CHAINS / 2).astype(int)


def row(name):
    train, (X_test, y_test) = read_label_sets(name, "train"), read_label_sets(name, "test")
    model, seconds = timed(MultiLabel().fit, *train, repeats=2)
    predictions = model.predict(X_test), *peer_predictions(*train, X_test)
    ours, *peers = (f"{f1(y_test, predicted):.3f}" for predicted in predictions)
    return name, ours, *peers, f"{seconds:.2f} s"


if __name__ == "__main__":
    warnings.filterwarnings("ignore", module="sklearn")  # labels that a fold lacks
    with threadpool_limits(1):
        header = "Data", "MultiLabel", "One-vs-rest", "Chains", "Our training"
        print_table("Label sets", header, map(row, ["emotions", "scene", "enron", "bibtex"]))
