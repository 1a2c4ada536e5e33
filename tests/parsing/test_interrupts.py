"""Ctrl-C does not wait for the stages that other threads are training."""

import threading
from concurrent.futures import CancelledError

import pytest
from parsing.grammar import TRAIN

from skstruct.estimators.fitting import TrainingSet
from skstruct.estimators.parser import pruning
from skstruct.estimators.parser.properties import WordProperties
from skstruct.estimators.parser.training import fit_stage, run_jobs


def test_other_threads_give_up_in_the_middle_of_a_job(parser_of):
    pruner = parser_of(3)._task.pruner
    words = WordProperties(TRAIN[0]).words(pruner.hashing.views)
    _, problem = parser_of(1)._learn_task(*TRAIN)
    endless = [
        lambda: fit_stage(TrainingSet(problem), 0.1, passes=10**5, seed=0),
        lambda: [pruner.candidates(words) for _ in range(10**5)],
    ]
    have_begun, have_ended = threading.Barrier(3), threading.Semaphore(0)

    def job():
        have_begun.wait()
        if threading.current_thread() is threading.main_thread():
            raise KeyboardInterrupt
        with pytest.raises(CancelledError):
            endless.pop()()
        have_ended.release()

    with pytest.raises(KeyboardInterrupt):
        run_jobs([job] * 3, n_threads=3, subject="nothing")
    assert all(have_ended.acquire(timeout=60) for _ in range(2))


def test_pruning_in_small_pieces_changes_nothing(parser_of, monkeypatch):
    pruner = parser_of(3)._task.pruner
    words = WordProperties(TRAIN[0]).words(pruner.hashing.views)
    whole = pruner.candidates(words)
    monkeypatch.setattr(pruning, "_ARCS_PER_CALL", 50)
    assert pruner.candidates(words).heads.tolist() == whole.heads.tolist()
