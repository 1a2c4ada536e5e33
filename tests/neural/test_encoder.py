"""From texts to vectors, against `transformers` used in the plain way."""

import json
import shutil
from pathlib import Path

import pytest
from neural.corpus import MINI_LM

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")
from skstruct.neural import cache, devices  # noqa: E402
from skstruct.neural.encoder import Encoder  # noqa: E402


@pytest.fixture(autouse=True)
def _single_precision(monkeypatch):
    monkeypatch.setattr(devices, "has_bfloat16", lambda: False)


def test_a_word_is_the_mean_of_its_pieces_in_a_real_encoder():
    words, encoder = ("Unbelievably", "New York", "won", "!"), Encoder(MINI_LM)
    inputs = transformers.AutoTokenizer.from_pretrained(MINI_LM)(
        list(words), is_split_into_words=True, return_tensors="pt"
    )
    layers = encoder.model.cpu()(**inputs, output_hidden_states=True).hidden_states
    last = torch.nn.functional.layer_norm(layers[-1][0], [384])
    expected = [last[[own == word for own in inputs.word_ids()]].mean(0) for word in range(4)]
    encoder.model.to(devices.device())
    found = encoder.vectors(
        [("a", "longer", "sentence", "before", "it", "in", "this", "batch") * 2, words]
    )
    torch.testing.assert_close(found[16:, -384:].cpu(), torch.stack(expected), atol=1e-4, rtol=0)


@pytest.mark.parametrize("length", [1, 21, 22, 23, 40, 41, 200])
def test_each_piece_of_a_long_text_counts_once_and_has_context(tiny, length):
    encoder, counted = Encoder(tiny), []
    for pieces, items in encoder._windows(list(range(100, 100 + length)), list(range(length))):
        assert len(pieces) == len(items) == min(length, 22) + 2
        for piece, item in zip(pieces, items, strict=True):
            if item >= 0:
                assert piece == 100 + item
                assert {max(piece - 2, 100), min(piece + 2, 99 + length)} <= set(pieces)
                counted.append(item)
    assert counted == list(range(length))


def test_every_token_has_a_vector_of_its_own(tiny):
    odd = ("", " ", "\u200b", "a b", "\ud800", "[SEP]", "x" * 90, "字")
    vectors = Encoder(tiny).vectors([odd, (), ("ab",) * 100])
    assert vectors.shape == (108, 48)
    assert (vectors.norm(dim=1) > 1).all()
    assert len(Encoder(tiny)._pieces({"[SEP]"})["[SEP]"]) == len("[SEP]")


def test_the_cache_encodes_once_and_moves_to_disk(tiny, monkeypatch):
    monkeypatch.setattr(cache, "MAX_BYTES_IN_MEMORY", 500)
    encoder, texts = Encoder(tiny), [("ab", "cd"), ("e",), ("ab", "cd"), ("x", "y", "z")]
    expected, kept = encoder.vectors(texts), cache.VectorCache(encoder)
    kept.add(texts[:2])
    assert kept._file.name is None
    kept.add(texts)
    assert kept._file.name is not None
    monkeypatch.delattr(Encoder, "vectors")
    torch.testing.assert_close(kept.vectors(texts), expected, atol=2e-3, rtol=0)


def test_the_fingerprint_is_of_the_content(tiny, make_encoder, tmp_path):
    for kind in (transformers.AutoModel, transformers.AutoTokenizer):
        kind.from_pretrained(tiny).save_pretrained(tmp_path / "copy")
    assert Encoder(str(tmp_path / "copy")).fingerprint == Encoder(tiny).fingerprint
    words = Path(make_encoder(tmp_path / "words"), "vocab.txt")
    words.write_text(words.read_text().replace("\na\nb", "\nb\na"))
    others = [tiny, str(words.parent), make_encoder(tmp_path / "weights", seed=1)]
    changes = {"config": {"num_attention_heads": 1}, "tokenizer_config": {"do_lower_case": False}}
    for name, change in changes.items():
        others.append(make_encoder(tmp_path / name))
        path = Path(others[-1], f"{name}.json")
        path.write_text(json.dumps(json.loads(path.read_text()) | change))
    assert len({Encoder(name).fingerprint for name in others}) == 5


def test_pickled_weights_and_remote_code_are_refused(tiny, tmp_path):
    pickled, coded = (Path(shutil.copytree(tiny, tmp_path / name)) for name in "ab")
    torch.save(Encoder(tiny).model.state_dict(), pickled / "pytorch_model.bin")
    (pickled / "model.safetensors").unlink()
    classes = {"AutoConfig": "mine.Config", "AutoModel": "mine.Model"}
    (coded / "config.json").write_text(json.dumps({"model_type": "mine", "auto_map": classes}))
    (coded / "mine.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    for folder, cause in (
        (pickled, "safetensors"),
        (coded, "custom code"),
        (pickled / "pytorch_model.bin", "it is a file"),
        (tmp_path / "absent", "there is no such folder"),
    ):
        with pytest.raises(ValueError, match=f"^cannot load the encoder .*{cause}[^\\n]*$"):
            Encoder(str(folder))
    assert not (tmp_path / "ran").exists()


def test_other_architectures_work_or_are_refused(tiny, tmp_path):
    sizes = {"vocab_size": 70, "d_model": 16, "n_head": 2, "d_inner": 16}
    configs = (
        transformers.XLNetConfig(n_layer=1, **sizes),
        transformers.FunnelConfig(block_sizes=[1, 1], **sizes),
    )
    for model in transformers.XLNetModel(configs[0]), transformers.FunnelModel(configs[1]):
        model.save_pretrained(shutil.copytree(tiny, tmp_path / model.config.model_type))
    assert len(Encoder(str(tmp_path / "xlnet")).vectors([("ab",) * 300])) == 300
    with pytest.raises(ValueError, match="does not give a vector for each piece"):
        Encoder(str(tmp_path / "funnel"))


def test_a_folder_without_a_tokenizer_is_refused(tiny, tmp_path):
    shutil.copytree(tiny, tmp_path / "bare", ignore=shutil.ignore_patterns("vocab*", "token*"))
    with pytest.raises(ValueError, match="cannot load the encoder"):
        Encoder(str(tmp_path / "bare"))
