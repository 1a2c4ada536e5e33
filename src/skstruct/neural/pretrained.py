"""Loading a Hugging Face model as plain data: no remote code, and no pickled weights."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from skstruct.validation.checks import require

try:
    import transformers
except ImportError as error:
    raise ImportError("encoders need transformers; run pip install 'skstruct[neural]'") from error

import torch

_UNUSED = "pooler."  # many checkpoints lack it, and it is then random
_SETTINGS = "model_type", "num_attention_heads", "hidden_act", "layer_norm_eps"
_PROBE = ["Hello", "Éclair", "don't", "3.14"]  # its pieces show the tokenizer's rules


class Pretrained(NamedTuple):
    model: Any  # a `transformers.PreTrainedModel`, in single precision
    tokenizer: Any  # a `tokenizers.Tokenizer`
    max_length: int  # as the tokenizer states it
    special_ids: set[int]
    unknown_id: int

    @staticmethod
    def load(name: str) -> "Pretrained":
        """From a folder, or else from the Hugging Face cache or hub."""
        try:
            with _quietly():
                return _load(_checked(name))
        except Exception as error:  # each library on the way has errors of its own
            cause = str(error).strip().partition("\n")[0]
            raise ValueError(f"cannot load the encoder {name!r}: {cause}") from error

    def parameters(self) -> dict[str, torch.nn.Parameter]:
        named = self.model.named_parameters()
        return {name: values for name, values in named if not name.startswith(_UNUSED)}

    def fingerprint(self) -> str:
        """A hash of what the encoder computes, whatever files it came in. Model files hold it."""
        settings = [getattr(self.model.config, name, None) for name in _SETTINGS]
        pieces = self.tokenizer.encode(_PROBE, is_pretokenized=True).ids
        facts = json.dumps([settings, pieces, self.tokenizer.get_vocab()], sort_keys=True)
        digest = hashlib.sha256(facts.encode())
        for _, values in sorted(self.parameters().items()):
            digest.update(values.detach().contiguous().numpy().data)
        return digest.hexdigest()


def _checked(name: str) -> str:
    """`transformers` would unpickle a file, and take a missing folder for a misspelt name."""
    path = Path(name).expanduser()
    if path.exists():
        require(path.is_dir(), "it is a file, not a folder")
        return str(path)
    is_path = path.is_absolute() or name.startswith(".") or len(path.parts) > 2
    require(not is_path, "there is no such folder")
    return name


def _load(name: str) -> Pretrained:
    model, report = transformers.AutoModel.from_pretrained(
        name,
        trust_remote_code=False,
        use_safetensors=True,
        dtype=torch.float32,
        output_loading_info=True,
    )
    for key in sorted(key for key in report["missing_keys"] if not key.startswith(_UNUSED)):
        raise ValueError(f"its weights lack {key}")
    # Words come apart, so each must be marked as following a space.
    loaded: Any = transformers.AutoTokenizer.from_pretrained(
        name, trust_remote_code=False, add_prefix_space=True
    )
    require(hasattr(loaded, "backend_tokenizer"), "its tokenizer is not a fast one")
    tokenizer, special_ids = loaded.backend_tokenizer, set(loaded.all_special_ids)
    require(len(loaded) > len(special_ids), "it has no tokenizer")
    tokenizer.no_padding()
    tokenizer.no_truncation()
    tokenizer.encode_special_tokens = True  # a user's "[SEP]" is text
    model = model.get_encoder() if model.config.is_encoder_decoder else model
    unknown_id = loaded.unk_token_id or 0
    return Pretrained(model, tokenizer, loaded.model_max_length, special_ids, unknown_id)


@contextmanager
def _quietly() -> Iterator[None]:
    """Without the bar for loading, and the report on the layers that we do not use."""
    logging: Any = transformers.logging
    verbosity, has_bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if has_bars:
            logging.enable_progress_bar()
