import json

import pytest

PIECES = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"] + [
    prefix + letter for prefix in ("", "##") for letter in "abcdefghijklmnopqrstuvwxyz.[]"
]


def write_encoder(folder, seed=0):
    """A tiny BERT that reads letters, 22 at a time. Its weights are the same on any machine."""
    import numpy as np
    import torch
    import transformers

    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_attention_heads": 2}
    config = transformers.BertConfig(
        vocab_size=len(PIECES), num_hidden_layers=2, max_position_embeddings=26, **sizes
    )
    model, random = transformers.BertModel(config), np.random.RandomState(seed)
    with torch.no_grad():
        for name, values in sorted(model.named_parameters()):
            if "LayerNorm" not in name:
                scale = 1.0 if "word_embeddings" in name else 0.15
                values.copy_(torch.tensor(scale * random.randn(*values.shape)))
    model.save_pretrained(folder)
    (folder / "vocab.txt").write_text("\n".join(PIECES))
    # Releases of transformers differ in whether they lower the case by default.
    tokenizer = {"tokenizer_class": "BertTokenizer", "do_lower_case": True}
    (folder / "tokenizer_config.json").write_text(json.dumps(tokenizer))
    return str(folder)


@pytest.fixture(scope="session")
def make_encoder():
    pytest.importorskip("transformers")
    return write_encoder


@pytest.fixture(scope="session")
def tiny(make_encoder, tmp_path_factory):
    return make_encoder(tmp_path_factory.mktemp("encoder"))


@pytest.fixture(scope="session", autouse=True)
def _one_thread():
    """Tests run side by side, and PyTorch's threads spin while they wait for a core."""
    pytest.importorskip("torch").set_num_threads(1)
