"""Calibration of confidences, and both bounds, for the default tagger.

python benchmarks/guarantees.py [ewt] [hungarian] [wnut]
"""

import sys

import numpy as np
from common import print_table, read_tagging

from skstruct import Tagger
from skstruct.guarantees import calibration_error

SPLITS = "train", "dev", "test"


def held_out_row(name, train, dev, test):
    model = Tagger().fit(*train).calibrate(*dev)
    is_right = np.concatenate(model.predict(test[0])) == np.concatenate(test[1])
    error = calibration_error(np.concatenate(model.predict_confidence(test[0])), is_right)
    found = model.certify(*test)
    figures = percentages(is_right.mean(), found.distortion, found.bound)
    return name, f"{found.n_examples:,}", f"{error:.4f}", *figures


def pac_bayes_row(name, train, dev, test):
    model = Tagger(pac_bayes=True).fit(*train)
    found = model.certificate_
    on_test = model.gibbs_distortion(*test, scale=found.scale, n_draws=20)
    figures = percentages(found.distortion, found.bound, on_test, model.score(*test))
    return name, f"{found.n_examples:,}", f"{found.divergence:.1f}", *figures


def percentages(*shares):
    return [f"{share:.2%}" for share in shares]


def main(names):
    sets = {name: [read_tagging(name, split) for split in SPLITS] for name in names}
    print_table(
        "Confidence and the hold-out bound, on the test split",
        ["Data", "Sentences", "Calibration error", "Accuracy", "Distortion", "Bound"],
        (held_out_row(name, *splits) for name, splits in sets.items()),
    )
    print_table(
        "The PAC-Bayes bound, from the training split",
        ["Data", "Sentences", "KL", "Distortion", "Bound", "Test distortion", "Test accuracy"],
        (pac_bayes_row(name, *splits) for name, splits in sets.items()),
    )


if __name__ == "__main__":
    main(sys.argv[1:] or ["ewt", "hungarian", "wnut"])
