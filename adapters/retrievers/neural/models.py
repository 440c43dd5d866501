"""Loads a model by its Hugging Face name, or from a folder."""

import hashlib
import os
from typing import Any

from runner.contract import Unavailable


def load_model(class_name: str, name: str, revision: str | None) -> Any:
    """Loads a model with a class from sentence-transformers. Code that ships with the model is never run."""
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    try:
        import sentence_transformers
    except ImportError as error:
        raise Unavailable('it needs an extra: pip install ".[neural]"') from error
    path = os.path.expanduser(name)
    try:
        return getattr(sentence_transformers, class_name)(path, revision=revision, trust_remote_code=False)
    except Exception as error:  # The hub's errors share no base class across its versions.
        cause = " ".join(str(error).split())[:300]
        if os.path.isdir(path):
            raise ValueError(f"the folder {name} does not contain a usable model: {cause}") from error
        raise Unavailable(
            f"the model {name} is not a local folder and cannot be downloaded: {cause}"
        ) from error


def model_digest(model: Any) -> str:
    """Hashes all that determines a vector, because the model behind a name or a folder can change."""
    import torch

    digest = hashlib.sha256(repr((model, model.max_seq_length, model.prompts, len(model.tokenizer))).encode())
    for tensor in model.state_dict().values():
        digest.update(tensor.cpu().contiguous().reshape(-1).view(torch.uint8).numpy())
    return digest.hexdigest()
