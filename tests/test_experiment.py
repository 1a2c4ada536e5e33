import numpy as np
import pytest
from scipy import stats

from skstruct.experiment.published import published
from skstruct.experiment.table import PROBLEMS, compare_weights, learners, run_trial, summarise


def test_the_numbers_of_random_outputs_follow_the_papers_betas():
    counts = [learners(case.beta)["Random"]["n_restarts"] for case in PROBLEMS.values()]
    assert counts == [11, 15, 4]


def test_weights_are_compared_by_scaled_distance_and_angle():
    measures = compare_weights(np.array([2.0, 0, 0, 0]), np.ones(4))
    assert measures == pytest.approx({"distance": 1, "angle": 60})


def test_intervals_are_students():
    values = [0.3, 0.5, 0.45, 0.2]
    mean, interval = summarise([{"angle": value} for value in values])["angle"]
    expected = stats.ttest_1samp(values, 0).confidence_interval()
    assert (mean - interval, mean + interval) == pytest.approx(expected)
    assert summarise([{"angle": 3.0}]) == {"angle": (3.0, None)}


def test_one_trial_on_sets_resembles_the_paper_and_our_learners_beat_it():
    trial = run_trial("sets", "uniform", 7)
    distortion = {method: measures["test_distortion"] for method, measures in trial.items()}
    for method in ("All", "Random", "Random/All"):
        # Trials vary with a standard deviation of about 5 points.
        paper = published("sets", method)
        assert distortion[method] == pytest.approx(paper["test_distortion"].mean, abs=0.12)
        assert trial[method].keys() - {"train_seconds", "test_seconds"} == paper.keys()
    assert max(distortion["Margin"], distortion["Conditional"]) < distortion["Random"]
    assert trial["Random"]["angle"] < trial["All"]["angle"]
    assert trial["All"]["train_runtime"] == pytest.approx(1000)
