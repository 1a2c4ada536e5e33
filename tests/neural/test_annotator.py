import pickle
import shutil

from tiny_treebank import DOCUMENT, TEXT

from skstruct import Annotator, load
from skstruct.formats import read_documents


def test_an_annotator_over_an_encoder_learns_and_moves(tiny, tmp_path):
    (tmp_path / "train").write_text(DOCUMENT * 8, "utf-8")
    X, y = read_documents(tmp_path / "train")
    model = Annotator(encoder=tiny, order=1, max_iter=40).fit(X, y, dev=(X[:1], y[:1]))
    assert model.score(X, y) > 0.9
    model.save(tmp_path / "model")
    moved = shutil.copytree(tiny, tmp_path / "encoder")
    twins = load(tmp_path / "model"), load(tmp_path / "model", encoder=moved)
    assert [twin.encoder for twin in twins] == [str(tiny), str(moved)]
    for twin in *twins, pickle.loads(pickle.dumps(model)):
        assert twin.predict([TEXT]) == model.predict([TEXT])
