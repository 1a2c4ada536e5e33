import numpy as np

from skstruct import Tagger
from skstruct.formats import read_conllu
from skstruct.guarantees import calibration_error


def test_english_tags(data):
    folder = data / "ud-english-ewt"
    train, dev, test = (read_conllu(folder / f"{name}.conllu") for name in ("train", "dev", "test"))
    model = Tagger(pac_bayes=True).fit(*train).calibrate(*dev)
    assert model.certificate_.bound < 0.069
    is_right = np.concatenate(model.predict(test[0])) == np.concatenate(test[1])
    assert calibration_error(np.concatenate(model.predict_confidence(test[0])), is_right) < 0.007
    assert is_right.mean() > 0.949
    certificate = model.certify(*test)
    assert certificate.distortion < certificate.bound < 0.073
    assert certificate.n_repeats == 140
