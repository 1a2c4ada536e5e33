"""Loading a Hugging Face model as plain data: no remote code, and no pickled weights."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from skstruct.validation.checks import require

try:
    import transformers
except ImportError as error:
    raise ImportError("encoders need transformers; run pip install 'skstruct[neural]'") from error

import torch

_UNUSED = "pooler."  # many checkpoints lack it, and it is then random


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
                return _load(name)
        except Exception as error:  # each library on the way has errors of its own
            cause = str(error).strip().partition("\n")[0]
            raise ValueError(f"cannot load the encoder {name!r}: {cause}") from error

    def parameters(self) -> dict[str, torch.nn.Parameter]:
        named = self.model.named_parameters()
        return {name: values for name, values in named if not name.startswith(_UNUSED)}

    def fingerprint(self) -> str:
        """A hash of the weights and the vocabulary, whatever files they came in."""
        digest = hashlib.sha256(json.dumps(self.tokenizer.get_vocab(), sort_keys=True).encode())
        for _, values in sorted(self.parameters().items()):
            digest.update(values.detach().contiguous().numpy().data)
        return digest.hexdigest()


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
