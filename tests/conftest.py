import os
import signal
from pathlib import Path

import pytest
from hypothesis import settings

# No deadline: the first example of a test may have to compile its kernels.
settings.register_profile("quick", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("quick")

# A shell's background jobs ignore Ctrl-C and pass that on, and some tests send it.
signal.signal(signal.SIGINT, signal.default_int_handler)

# The second tier, beside the tests that are marked `slow` and those that use real data. Each entry
# is the start of a test's id: a folder, a file, or the first words of a test's name.
SLOW = (
    # Other processes, and the documentation
    "tests/cli/test_limits.py",
    "tests/cli/test_long_runs.py",
    "tests/cli/test_process.py",
    "tests/clusters/",
    "tests/estimators/test_checkpoints.py",
    "tests/estimators/test_reproducibility.py",
    "tests/neural/",
    "tests/parsing/test_estimator.py::test_grid_search",
    "tests/parsing/test_interrupts.py",
    "tests/saved_models/test_saved_models.py::test_a_fitted_model_predicts_without",
    "tests/test_compiled.py",
    "tests/test_docs.py",
    "tests/test_progress.py::test_a_notebook",
    "tests/test_progress.py::test_the_stages",
    "tests/test_first_runs.py",
    # Long to run
    "tests/cli/test_demo.py",
    "tests/cli/test_files.py::test_a_variant",
    "tests/cli/test_reproduce.py",
    "tests/estimators/test_matcher.py::test_guarantees",
    "tests/formats/test_any_bytes.py",
    "tests/guarantees/test_pac_bayes.py",
    "tests/linear/test_solvers.py::test_reaches_the_optimum",
    "tests/parsing/test_estimator.py::test_a_pac_bayes_bound",
    "tests/parsing/test_estimator.py::test_confidence",
    "tests/saved_models/test_any_bytes.py",
    # Long to compile, because no quick test needs the same kernels
    "tests/cli/test_records.py::test_marginals",
    "tests/estimators/test_constraints.py::test_every_objective_learns",
    "tests/estimators/test_constraints.py::test_nothing_breaks_a_constraint",
    "tests/estimators/test_constraints.py::test_probabilities_and_samples",
    "tests/estimators/test_dense_features.py::test_training_is",
    "tests/estimators/test_many_labels.py::test_a_sparse_",
    "tests/estimators/test_many_labels.py::test_unknown_labels",
    "tests/estimators/test_matcher.py::test_conditional_training",
    "tests/estimators/test_matcher.py::test_other_methods_learn",
    "tests/estimators/test_matcher.py::test_predictions_and_top_k",
    "tests/estimators/test_matcher.py::test_probabilities",
    "tests/graphs/test_labeler.py::test_conditional_training",
    "tests/graphs/test_labeler.py::test_every_objective_learns",
    "tests/graphs/test_labeler.py::test_inference_agrees",
    "tests/linear/test_inference.py",
    "tests/linear/test_risks.py",
    "tests/parsing/test_estimator.py::test_changing_only_the_objective",
    "tests/saved_models/test_large_models.py",
    "tests/saved_models/test_later_structures.py",
    "tests/spaces/test_given.py::test_a_compiled_structure",
    "tests/spaces/test_given.py::test_an_empty_example",
    "tests/structures/test_checker.py::test_compiled_mistakes",
    "tests/structures/test_caching.py",
    "tests/structures/test_tables.py",
    "tests/structures/test_own.py::test_a_class_defined_again",
    "tests/structures/test_own.py::test_a_rough_cost",
    "tests/test_pinned_results.py",
)


@pytest.hookimpl(tryfirst=True)  # before `-m` selects
def pytest_collection_modifyitems(items):
    for item in items:
        if "data" in item.fixturenames or item.nodeid.startswith(SLOW):
            item.add_marker(pytest.mark.slow)


@pytest.fixture(scope="session")
def data():
    """The folder of public data sets."""
    folder = os.environ.get("SKSTRUCT_DATA")
    if not folder:
        pytest.skip("SKSTRUCT_DATA is not set")
    return Path(folder)
