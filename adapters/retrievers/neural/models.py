"""Loads a model by its Hugging Face name, or from a folder."""

import hashlib
import os
from typing import Any

from runner.contract import Unavailable


def load_model(kind: str, name: str, revision: str | None) -> Any:
    """`kind` is a class of sentence-transformers. No code that comes with a model is run."""
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    try:
        import sentence_transformers
    except ImportError as error:
        raise Unavailable('it needs an extra: pip install ".[neural]"') from error
    path = os.path.expanduser(name)
    try:
        return getattr(sentence_transformers, kind)(path, revision=revision, trust_remote_code=False)
    except Exception as error:  # The hub's errors share no base class across its versions.
        cause = " ".join(str(error).split())[:300]
        if os.path.isdir(path):
            raise ValueError(f"{name} holds no usable model: {cause}") from error
        raise Unavailable(f"cannot get the model {name}, which is no folder either: {cause}") from error


def model_digest(model: Any) -> str:
    """Of all that decides a vector, since a name or a folder may hold another model tomorrow."""
    import torch

    digest = hashlib.sha256(repr((model, model.max_seq_length, model.prompts, len(model.tokenizer))).encode())
    for tensor in model.state_dict().values():
        digest.update(tensor.cpu().contiguous().reshape(-1).view(torch.uint8).numpy())
    return digest.hexdigest()
