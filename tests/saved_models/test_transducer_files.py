"""A saved `Transducer` still opens. This file wrote it, when run with `tests` on `PYTHONPATH`."""

import json
import pickle

import pytest
from saved_models.cases import FOLDER, behaviour

from skstruct import Transducer, load

SAVED = FOLDER / "transducer"
LEXICON = {"chat": "ʃ a", "taxi": "t a k s i", "cache": "k a ʃ", "tache": "t a ʃ", "ici": "i s i"}
WORDS = ["chachi", "taxa", "citate", ""]


@pytest.mark.slow
def test_its_file_and_its_pickle_still_open():
    outputs, numbers = json.loads((SAVED / "expected.json").read_text())
    for model in (load(SAVED / "model"), pickle.loads((SAVED / "pickle").read_bytes())):
        assert behaviour(model, WORDS) == (outputs, pytest.approx(numbers, rel=1e-6))


if __name__ == "__main__":
    SAVED.mkdir()
    model = Transducer().fit(list(LEXICON), [phones.split() for phones in LEXICON.values()])
    model.save(SAVED / "model")
    (SAVED / "pickle").write_bytes(pickle.dumps(model))
    (SAVED / "expected.json").write_text(json.dumps(behaviour(model, WORDS)) + "\n")
