"""Writes `saved/`: in `tests/`, run `python -m neural.write_saved`. Rewrite no released file."""

import json
import os
import pickle
import tempfile
from dataclasses import replace
from pathlib import Path

from neural.conftest import write_encoder
from neural.corpus import KINDS, examples

from skstruct import Parser
from skstruct.estimators.multilabel import encoded as labels
from skstruct.estimators.parser import encoded as trees
from skstruct.estimators.tagger import encoded as tags

for module in (labels, tags, trees):
    module.HEAD_SIZES["width"] = 16  # so that the files are small
saved = Path(__file__).with_name("saved").resolve()
os.chdir(tempfile.mkdtemp())
for kind in KINDS:
    options = {"order": 2} if kind is Parser else {"fine_tune": True}
    model = kind(encoder=write_encoder(Path("tiny")), max_iter=25, **options)
    task = model.fit(*examples(kind, 120, 0))._task
    model._task = replace(task, network=replace(task.network, encoder_name="tiny"))
    ranked = model.predict_top_k(examples(kind, 10, 1)[0], 2)
    scores = [[round(score, 3) for _, score in own] for own in ranked]
    (saved / f"{kind.__name__.lower()}.json").write_text(json.dumps(scores))
    model.save(saved / f"{kind.__name__.lower()}.model")
    (saved / f"{kind.__name__.lower()}.pickle").write_bytes(pickle.dumps(model))
