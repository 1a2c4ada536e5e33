"""`compat.pycrfsuite`, against python-crfsuite."""

import multiprocessing
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pycrfsuite
import pytest
import sklearn_crfsuite.utils
from hypothesis import given
from hypothesis import strategies as st

from skstruct.compat import CRF, utils
from skstruct.compat import pycrfsuite as stand_in
from skstruct.compat.model import Model
from skstruct.formats import FormatError
from skstruct.formats.crfsuite_model import CrfsuiteModel, crfsuite_bytes

BOTH = stand_in, pycrfsuite
ALGORITHMS = ["lbfgs", "l2sgd", "ap", "pa", "arow"]
OPTIMUM = {"c1": 0.3, "c2": 0.1, "delta": 0, "epsilon": 1e-7}
X, Y = [["a"], ["b"]], ["p", "q"]


def filled(trainer, data):
    for number, (x, y) in enumerate(zip(*data, strict=True)):
        trainer.append(x, y, group=number % 3)
    return trainer


def opened(package, path):
    tagger = package.Tagger()
    tagger.open(str(path))
    return tagger


@pytest.fixture(scope="module")
def path(peer):
    return peer.modelfile.name


def test_the_tagger_gives_the_same_answers(path, held_out):
    def answers(package):
        tagger, tags, numbers = opened(package, path), [], []
        # The last is longer than the room that a tagger starts with.
        for x, y in [*zip(*held_out, strict=True), map(utils.flatten, held_out)]:
            tags.append(tagger.tag(x))
            numbers += [tagger.probability(tags[-1]), tagger.probability(y)]
            tagger.set(package.ItemSequence(x[:2]))
            numbers += [tagger.marginal(label, len(x[:2]) - 1) for label in tagger.labels()]
            tags.append(tagger.tag())
        return tagger.labels(), tags, tagger.tag([]), tagger.tag(iter([[], {}])), numbers

    *found, numbers = answers(stand_in)
    assert (*found, pytest.approx(numbers, rel=1e-5)) == answers(pycrfsuite)


@pytest.mark.parametrize(("n_labels", "n_attributes"), [(3, 0), (1, 4), (20, 4), (300, 4)])
def test_random_weights_give_the_same_answers(n_labels, n_attributes, tmp_path):
    random, names = np.random.default_rng(0), list(map(str, range(300)))
    cells = np.flatnonzero(random.random((n_attributes + n_labels) * n_labels) < 0.9)
    weights = random.normal(size=len(cells))
    model = CrfsuiteModel(names[:n_attributes], names[:n_labels], cells, weights)
    (path := tmp_path / "model").write_bytes(crfsuite_bytes(model))
    ours, theirs = (opened(package, path) for package in BOTH)
    X = [[[str(number % 5)] for number in range(length)] for length in (2, 1, 3)]
    for x, in_batch in zip(X, CRF(model_filename=path).predict(X), strict=True):
        tags = theirs.tag(x)
        assert ours.tag(x) == in_batch == tags
        assert ours.probability(tags) == pytest.approx(theirs.probability(tags))


def test_info_and_dump(path, tmp_path, capsys):
    ours, theirs = (opened(package, path) for package in BOTH)
    assert vars(ours.info()) == vars(theirs.info())
    theirs.dump(str(tmp_path / "theirs"))
    ours.dump(tmp_path / "ours")
    ours.dump()
    expected = (tmp_path / "theirs").read_text("utf-8")
    assert (tmp_path / "ours").read_text("utf-8") == capsys.readouterr().out == expected


@pytest.mark.parametrize("package", BOTH)
def test_opening_and_closing(package, path, tmp_path):
    tagger, content = package.Tagger(), Path(path).read_bytes()
    with tagger.open_inmemory(content) as entered:
        assert entered is tagger
        assert len(tagger.tag(X)) == 2
        for error, method, *arguments in (
            (ValueError, tagger.marginal, "O", 2),
            (ValueError, tagger.marginal, "O", -1),
            (RuntimeError, tagger.marginal, "unknown", 0),
            (ValueError, tagger.probability, ["O"]),
            (RuntimeError, tagger.probability, ["O", "unknown"]),
        ):
            with pytest.raises(error):
                method(*arguments)
    for error, method, *arguments in (
        (ValueError, tagger.tag, X),
        (ValueError, tagger.labels),
        (RuntimeError, tagger.info),
        (FileNotFoundError, tagger.open, str(tmp_path / "missing")),
        (ValueError, tagger.open, __file__),
        (ValueError, tagger.open_inmemory, content[:20]),
    ):
        with pytest.raises(error):
            method(*arguments)
    tagger.close()


def test_the_current_sequence_is_a_copy(path):
    tagger, x = opened(stand_in, path), [{"word": "w0"}, {"word": "w4"}]
    tags = tagger.tag(x)
    x[1]["word"] = "w11"
    assert tagger.tag() == tags != tagger.tag(x)


def test_threads_and_a_forked_child_may_share_a_tagger(path, peer, held_out):
    X = [utils.flatten(held_out[0][start : start + 1 + start % 30]) for start in range(150)]
    tagger, expected = opened(stand_in, path), peer.predict(X).tolist()
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(tagger.tag, X * 3)) == expected * 3

    def check():
        assert list(map(tagger.tag, X)) == expected

    if "fork" in multiprocessing.get_all_start_methods():
        child = multiprocessing.get_context("fork").Process(target=check)
        child.start()
        child.join()
        assert child.exitcode == 0


NAMES = st.text(max_size=3) | st.just(b"bytes")
LISTS = st.lists(NAMES, max_size=3)
VALUES = st.recursive(
    NAMES | st.booleans() | st.integers(-5, 5) | st.floats(-5, 5) | LISTS,
    lambda values: st.dictionaries(NAMES, values, max_size=2),
    max_leaves=3,
)


@given(st.lists(LISTS | st.dictionaries(NAMES, VALUES, max_size=3), max_size=3))
def test_item_sequences(x):
    ours, theirs = (package.ItemSequence(x) for package in BOTH)
    assert (ours.items(), len(ours), repr(ours)) == (theirs.items(), len(theirs), repr(theirs))


def test_an_item_sequence_keeps_repeats(train):
    X, y = train
    plain, wrapped = (
        CRF(max_iterations=5).fit(own, y) for own in (X, map(stand_in.ItemSequence, X))
    )
    assert wrapped.state_features_ == plain.state_features_


@pytest.mark.parametrize("c1", [0, 1e6])
def test_a_file_is_written_again_byte_for_byte(tmp_path, c1):
    names = [
        "",
        "名前",
        b"\xff",
        *("x" * length for length in range(1, 40)),
        *map(str, range(3000)),
    ]
    trainer = pycrfsuite.Trainer(params={"c1": c1, "max_iterations": 2}, verbose=False)
    trainer.append([names, names[::2], names[::3]], ["p", "a long label, of 名前", "r"])
    trainer.train(str(path := tmp_path / "model"))
    content = path.read_bytes()
    assert crfsuite_bytes(Model.from_crfsuite(content, path).to_crfsuite()) == content


def test_training_reaches_the_same_optimum(path, train, held_out, tmp_path):
    filled(stand_in.Trainer(params=OPTIMUM, verbose=False), train).train(tmp_path / "model")
    ours, theirs = opened(pycrfsuite, tmp_path / "model"), opened(pycrfsuite, path)
    assert list(map(ours.tag, held_out[0])) == list(map(theirs.tag, held_out[0]))
    found, expected = vars(ours.info()), vars(theirs.info())
    for weights in ("state_features", "transitions"):
        assert found.pop(weights) == pytest.approx(expected.pop(weights), abs=1e-3)
    assert found == expected


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_crfsuite_opens_what_each_algorithm_writes(algorithm, train, held_out, tmp_path):
    trainer = stand_in.Trainer(algorithm, {"max_iterations": 5}, verbose=False)
    filled(trainer, train).train(str(tmp_path / "model"))
    ours, theirs = (opened(package, tmp_path / "model") for package in BOTH)
    expected = CRF(algorithm, max_iterations=5).fit(*train).predict(held_out[0]).tolist()
    assert list(map(ours.tag, held_out[0])) == list(map(theirs.tag, held_out[0])) == expected
    assert vars(ours.info()) == vars(theirs.info())


def test_a_zero_byte_ends_a_name(tmp_path):
    trainer = stand_in.Trainer(verbose=False)
    trainer.append([["a\0x", "a\0y"], ["b\0"]], ["p\0", b"q"])
    trainer.train(tmp_path / "model")
    for package in BOTH:
        assert opened(package, tmp_path / "model").tag([["b\0z"]]) == ["q"]
        assert opened(package, tmp_path / "model").labels() == Y


@pytest.mark.parametrize("algorithm", [*ALGORITHMS, "Averaged-Perceptron"])
def test_parameters(algorithm):
    def story(package):
        trainer = package.Trainer(algorithm)
        defaults = trainer.get_params()
        trainer.set_params({"feature.minfreq": "2", "feature.possible_states": 1})
        trainer.set("max_iterations", 5.7)
        changed = [trainer.get(name) for name in trainer.params()]
        assert all(map(trainer.help, trainer.params()))
        trainer.select("lbfgs")
        return repr([defaults, changed, trainer.get_params()])  # so that types count too

    assert story(stand_in) == story(pycrfsuite)


@pytest.mark.parametrize("package", BOTH)
def test_the_trainers_errors(package):
    trainer = package.Trainer("ap")
    for error, method, *arguments in (
        (ValueError, trainer.set, "c1", 1),
        (ValueError, trainer.get, "c1"),
        (ValueError, trainer.help, "c1"),
        (ValueError, trainer.select, "newton"),
        (ValueError, trainer.select, "ap", "crf2d"),
        (ValueError, trainer.append, X, ["p"]),
        (TypeError, trainer.append, X, [0, 1]),
        (UnicodeEncodeError, trainer.append, X, ["p", "\ud800"]),
    ):
        with pytest.raises(error):
            method(*arguments)


def test_what_crfsuite_would_pass_over_is_refused(tmp_path):
    trainer = stand_in.Trainer(verbose=False)
    with pytest.raises(ValueError, match="c1 must be a number, not 'much'"):
        trainer.set("c1", "much")
    with pytest.raises(ValueError, match="item 1: feature 'x' is nan"):
        trainer.append([{}, {"x": float("nan")}], Y)
    trainer.append(X, Y)
    with pytest.raises(FormatError, match="no folder"):
        trainer.train(tmp_path / "missing" / "model")
    trainer.set("max_linesearch", 5)
    with pytest.warns(UserWarning, match="no effect here: max_linesearch$"):
        trainer.train("")
    trainer.select("ap")
    trainer.clear()
    with pytest.raises(ValueError, match="no examples"):
        trainer.train(tmp_path / "model")
    assert not list(tmp_path.iterdir())


def test_holdout_and_the_record(train):
    trainers = [package.Trainer(params=OPTIMUM, verbose=False) for package in BOTH]
    for trainer in trainers:
        filled(trainer, train).train("", holdout=1)
    ours, theirs = (trainer.logparser for trainer in trainers)
    assert ours.featgen_num_features == theirs.featgen_num_features
    assert ours.iterations[-1] is ours.last_iteration
    for key in ("loss", "active_features", "avg_f1", "item_accuracy", "instance_accuracy"):
        assert ours.last_iteration[key] == pytest.approx(theirs.last_iteration[key], rel=1e-5)
    # Programs that replace `message` read the text, as the peer's own parser does.
    parser = type(theirs)()
    for line in ours.log:
        parser.feed(line)
    assert len(parser.iterations) == len(ours.iterations)
    for key in ("scores", "item_accuracy", "instance_accuracy", "avg_recall"):
        assert parser.last_iteration[key] == theirs.last_iteration[key]
    assert parser.last_iteration["loss"] == pytest.approx(ours.last_iteration["loss"])


@pytest.mark.parametrize("holdout", [-1, 0])
def test_hooks_are_called_alike(train, tmp_path, capsys, holdout):
    def calls(package):
        trainer, seen = filled(package.Trainer(params={"max_iterations": 2}), train), []

        def watch(name, method):
            def hook(log, *more):
                seen.append([name, *(own["num"] if type(own) is dict else own for own in more)])
                method(log, *more)

            setattr(trainer, name, hook)

        for name in filter(re.compile("on_").match, dir(pycrfsuite.Trainer)):
            watch(name, getattr(trainer, name))
        trainer.train(str(tmp_path / "model"), holdout)
        assert capsys.readouterr().out == "".join(trainer.logparser.log)
        return seen, "".join(trainer.logparser.log).partition("Seconds")[0]

    assert calls(stand_in) == calls(pycrfsuite)


@pytest.mark.parametrize("package", BOTH)
def test_a_subclass_can_stop_training(package, tmp_path):
    class Impatient(package.BaseTrainer):
        def __init__(self):
            self.append(X, Y)

        def message(self, message):
            if "Iteration #2" in message:
                raise TimeoutError

    with pytest.raises(TimeoutError):
        Impatient().train(str(tmp_path / "model"))
    assert not list(tmp_path.iterdir())


def test_flatten(train):
    assert utils.flatten(iter(train[1])) == sklearn_crfsuite.utils.flatten(train[1])
