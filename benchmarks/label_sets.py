"""`MultiLabel` beside scikit-learn's logistic regressions, by example F1."""

import statistics
import warnings

import numpy as np
from common import print_table, read_label_sets, run_parts, spread, timed
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, KFold, cross_val_predict
from sklearn.multiclass import OneVsRestClassifier
from sklearn.multioutput import ClassifierChain
from sklearn.preprocessing import MaxAbsScaler
from threadpoolctl import threadpool_limits

from skstruct import MultiLabel
from skstruct.metrics import multilabel_report

SETS = "emotions", "scene", "enron", "bibtex", "cooking"
STRENGTHS = [0.1, 1, 10, 100]  # C
THRESHOLDS = np.linspace(0.05, 0.6, 12)
N_CHAINS = 10


def f1(truth, predicted):
    return multilabel_report(truth, predicted)["example_f1"]


def scaled(name):
    """The training data and the test data, with features from -1 to 1. Texts give TF-IDF."""
    (X, y), (X_test, y_test) = read_label_sets(name, "train"), read_label_sets(name, "test")
    scaler = (
        TfidfVectorizer(sublinear_tf=True, min_df=2) if name == "cooking" else MaxAbsScaler()
    ).fit(X)
    return scaler.transform(X), y, scaler.transform(X_test), y_test


def one_vs_rest(C=1.0):
    return OneVsRestClassifier(LogisticRegression(solver="liblinear", C=C, random_state=0))


def above(probabilities, threshold):
    """The labels above a threshold, or else the likeliest."""
    return probabilities >= np.minimum(threshold, probabilities.max(axis=1, keepdims=True))


def tuned_predictions(X, y, X_test):
    """One-vs-rest with C and one threshold by cross-validation, and at least one label."""
    folds, scores = KFold(3, shuffle=True, random_state=0), {}
    for C in STRENGTHS:
        held_out = cross_val_predict(one_vs_rest(C), X, y, cv=folds, method="predict_proba")
        scores |= {(C, threshold): f1(y, above(held_out, threshold)) for threshold in THRESHOLDS}
    C, threshold = max(scores, key=scores.get)
    return above(one_vs_rest(C).fit(X, y).predict_proba(X_test), threshold)


def plain_predictions(X, y, X_test):
    """One-vs-rest with C by cross-validation, and a vote of classifier chains with that C."""
    search = GridSearchCV(
        one_vs_rest(),
        {"estimator__C": STRENGTHS},
        scoring=lambda model, X, y: f1(y, model.predict(X)),
        cv=3,
    ).fit(X, y)
    varies, votes = y.min(axis=0) < y.max(axis=0), np.zeros((X_test.shape[0], y.shape[1]))
    for seed in range(N_CHAINS):
        chain = ClassifierChain(search.best_estimator_.estimator, order="random", random_state=seed)
        votes[:, varies] += chain.fit(X, y[:, varies]).predict(X_test)
    return search.predict(X_test), (votes >= N_CHAINS / 2).astype(int)


def tuned():
    def row(name):
        train, test = read_label_sets(name, "train"), read_label_sets(name, "test")
        fits = [timed(MultiLabel(random_state=seed).fit, *train) for seed in range(3)]
        *data, y_test = scaled(name)
        ours = spread((model.score(*test) for model, _ in fits), 3)
        seconds = statistics.median(seconds for _, seconds in fits)
        return name, ours, f"{f1(y_test, tuned_predictions(*data)):.3f}", f"{seconds:.1f} s"

    header = "Data", "MultiLabel", "Tuned threshold", "Our training"
    print_table("Label sets", header, map(row, SETS))


def plain():
    def row(name):
        *data, y_test = scaled(name)
        return name, *(f"{f1(y_test, predicted):.3f}" for predicted in plain_predictions(*data))

    print_table("Peers at a threshold of 0.5", ("Data", "One-vs-rest", "Chains"), map(row, SETS))


if __name__ == "__main__":
    warnings.filterwarnings("ignore", module="sklearn")  # labels that a fold lacks
    with threadpool_limits(1):
        run_parts(tuned, plain)
