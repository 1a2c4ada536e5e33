"""The peers, trained as their own users would train them.

UDPipe and spaCy take many minutes, so their models are kept in `build/peers`. Delete that folder
to train them again.
"""

import contextlib
import json
import sys
import tempfile
import time
from pathlib import Path

from common import data_path, sentence_features, timed

KEPT = Path(__file__).parents[1] / "build" / "peers"


def trained_once(name, train):
    """The folder that `train` filled, and the CPU seconds that it took."""
    folder, record = KEPT / name, KEPT / name / "seconds.json"
    if not record.exists():
        folder.mkdir(parents=True, exist_ok=True)
        record.write_text(json.dumps(timed(train, folder, clock=time.process_time)[1]))
    return folder, json.loads(record.read_text())


class CRFsuite:
    """CRFsuite through its own thin binding, from tokens to tags, a sentence at a time."""

    def __init__(self, algorithm="ap", **parameters):
        """By default its quickest algorithm, the averaged perceptron."""
        self._algorithm = algorithm
        self.parameters = {"max_iterations": 10 if algorithm == "ap" else 100} | parameters
        self._folder = tempfile.TemporaryDirectory()
        self.path = f"{self._folder.name}/model"

    def fit(self, X, y):
        import pycrfsuite

        trainer = pycrfsuite.Trainer(self._algorithm, self.parameters, verbose=False)
        for tokens, tags in zip(X, y, strict=True):
            trainer.append(sentence_features(tokens), tags)
        trainer.train(self.path)
        self._tagger = pycrfsuite.Tagger()
        self._tagger.open(self.path)
        return self

    def predict(self, X):
        return [self._tagger.tag(sentence_features(tokens)) for tokens in X]

    def predict_marginals(self, X):
        """For each token of each sentence, `{tag: probability}`."""
        tagger, tags, marginals = self._tagger, self._tagger.labels(), []
        for tokens in X:
            tagger.set(sentence_features(tokens))
            places = range(len(tokens))
            marginals.append([{tag: tagger.marginal(tag, at) for tag in tags} for at in places])
        return marginals


def crfsuite_grid():
    """L-BFGS under each of the penalties among which development data chooses."""
    return (CRFsuite("lbfgs", c1=c1, c2=c2) for c1 in (0.0, 0.1) for c2 in (0.01, 0.1, 1.0))


def trained_udpipe(treebank, *, from_text):
    """A parser, or a whole pipeline, and its CPU seconds. Development data chooses the epochs."""
    from ufal import udpipe

    def read(split):
        reader, sentences = udpipe.InputFormat.newConlluInputFormat(), udpipe.Sentences()
        reader.setText(data_path(f"{treebank}/{split}.conllu").read_text("utf-8"))
        while reader.nextSentence(sentence := udpipe.Sentence()):
            sentences.push_back(sentence)
        return sentences

    def train(folder):
        first = udpipe.Trainer.DEFAULT if from_text else udpipe.Trainer.NONE
        parts = first, first, udpipe.Trainer.DEFAULT  # tokenizer, tagger and parser
        saved = udpipe.Trainer.train("morphodita_parsito", read("train"), read("dev"), *parts)
        (folder / "model").write_bytes(saved)

    folder, seconds = trained_once(f"udpipe-{treebank}{'-text' * from_text}", train)
    return udpipe.Model.load(str(folder / "model")), seconds


def trained_spacy(name, language, components, docs_of):
    """The best pipeline on the development split, and its CPU seconds."""
    import spacy
    from spacy.cli.init_config import init_config
    from spacy.cli.train import train as train_spacy
    from spacy.tokens import DocBin

    def train(folder):
        vocab, overrides = spacy.blank(language).vocab, {}
        init_config(lang=language, pipeline=components).to_disk(folder / "config.cfg")
        for split in "train", "dev":
            DocBin(docs=docs_of(vocab, split)).to_disk(path := folder / f"{split}.spacy")
            overrides |= {f"paths.{split}": str(path), f"corpora.{split}.gold_preproc": True}
        train_spacy(folder / "config.cfg", folder, overrides=overrides)

    with contextlib.redirect_stdout(sys.stderr):
        folder, seconds = trained_once(f"spacy-{name}", train)
    return spacy.load(folder / "model-best"), seconds
