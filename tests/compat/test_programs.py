"""Real programs, switched over by the line that the documentation gives, each in a new process."""

import json
import subprocess
import sys

import pytest

from skstruct.compat import CRF
from skstruct.formats import read_columns

pytestmark = pytest.mark.slow

SWITCH = 'from skstruct.compat import pycrfsuite; sys.modules["pycrfsuite"] = pycrfsuite'
# The switched program must not be able to reach the real package's compiled code.
WITHOUT_PEER = 'sys.modules["pycrfsuite._pycrfsuite"] = None'

USADDRESS = """
import usaddress

def tagged(address):
    try:
        return usaddress.tag(address)
    except usaddress.RepeatedLabelError:
        return usaddress.parse(address)

result = list(map(tagged, given))
assert not {"sklearn", "scipy.sparse", "scipy.special", "scipy.optimize"} & set(sys.modules)
"""
NLTK = """
import nltk

nltk.data.path.append(given["folder"])  # NLTK opens models only in its own folders
tagger = nltk.tag.CRFTagger(training_opt={"c2": 0.1, "feature.possible_transitions": True})
if "train" in given:
    tagger.train(given["train"], given["folder"] + "/model")
else:
    tagger.set_model_file(given["folder"] + "/model")
result = tagger.tag_sents(given["test"])
"""
WRAPPER = """
import pickle, sklearn_crfsuite

crf = sklearn_crfsuite.CRF(c2=0.1, epsilon=1e-7, delta=0, verbose=True).fit(*given, *given)
crf = pickle.loads(pickle.dumps(crf))
result = [crf.predict(given[0]).tolist(), crf.classes_, crf.size_, crf.num_attributes_]
result.append(crf.training_log_.last_iteration["item_accuracy_float"])
"""
ELI5 = """
import eli5, sklearn_crfsuite

crf = sklearn_crfsuite.CRF(c2=0.1, epsilon=1e-7, delta=0).fit(*given)
found = eli5.explain_weights(crf, top=3)
assert "word:" in eli5.format_as_html(found) and "word:" in eli5.format_as_text(found)
names = [[own.target, *(f.feature for f in own.feature_weights.pos)] for own in found.targets]
result = names, found.transition_features.coef.ravel().tolist()
"""


def run(program, given, *first_lines):
    start = "import json, sys; given = json.load(sys.stdin)"
    code = "\n".join([start, *first_lines, program, "print(); print(json.dumps(result))"])
    done = subprocess.run(
        [sys.executable, "-c", code], input=json.dumps(given).encode(), capture_output=True
    )
    assert done.returncode == 0, done.stderr.decode()
    return json.loads(done.stdout.splitlines()[-1])


def test_usaddress():
    addresses = [
        "123 Main St. Suite 100 Chicago, IL",
        "Robie House, 5757 South Woodlawn Avenue, Chicago, IL 60637",
        "PO Box 12, Añasco PR 00610",
        "State & Lake",
        "1 Elm St, Troy NY and 2 Oak Rd, Rome GA",
        "",
    ]
    found = run(USADDRESS, addresses, WITHOUT_PEER, SWITCH)
    assert found[0][0]["PlaceName"] == "Chicago"
    assert found == run(USADDRESS, addresses)


def test_usaddress_on_real_addresses(data):
    addresses = list(map(" ".join, read_columns(data / "addresses/train.tsv")[0]))
    assert run(USADDRESS, addresses, WITHOUT_PEER, SWITCH) == run(USADDRESS, addresses)


def test_nltk(train, held_out, tmp_path):
    def words(X):
        return [[item["word"] for item in x] for x in X]

    test = {"folder": str(tmp_path), "test": words(held_out[0])}
    both = test | {"train": list(map(list, map(zip, words(train[0]), train[1])))}
    found = run(NLTK, both, WITHOUT_PEER, SWITCH)
    assert found == run(NLTK, test)  # CRFsuite, with our file
    assert found == run(NLTK, both)


def test_sklearn_crfsuite_itself(train):
    assert run(WRAPPER, train, WITHOUT_PEER, SWITCH) == run(WRAPPER, train)


def test_eli5_without_sklearn_crfsuite(train):
    switch = 'import skstruct.compat; sys.modules["sklearn_crfsuite"] = skstruct.compat'
    names, transitions = run(ELI5, train, WITHOUT_PEER, switch)
    assert [names, pytest.approx(transitions, abs=1e-3)] == run(ELI5, train)


def test_eli5_once_the_class_is_registered(peer):
    import eli5

    eli5.explain_weights.register(CRF, eli5.explain_weights_sklearn_crfsuite)
    models = CRF(model_filename=peer.modelfile.name), peer
    ours, theirs = (eli5.format_as_text(eli5.explain_weights(crf)) for crf in models)
    assert "word:" in ours
    assert ours == theirs
