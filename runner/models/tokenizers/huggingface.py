"""Exact token counts from any Hugging Face tokenizer.json."""

import os
import tempfile
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from runner.errors import InputError, one_line
from runner.io.digests import file_digest
from runner.io.folders import existing_path


class HuggingFace:
    is_estimate = False

    def __init__(self, name: str, revision: str = "main", path: str | None = None) -> None:
        if not find_spec("tokenizers"):
            raise InputError('tokenizer=huggingface needs an extra: pip install ".[neural]"')
        self._load(_find_tokenizer_file(name, revision, path))

    def __getstate__(self) -> bytes:
        return self._file_bytes

    def __setstate__(self, data: bytes) -> None:
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "tokenizer.json").write_bytes(data)
            self._load(Path(folder, "tokenizer.json"))

    def _load(self, file: Path) -> None:
        import tokenizers

        try:
            tokenizer: Any = tokenizers.Tokenizer.from_file(str(file))
            # Many files truncate or pad to a model's input length, which would make every count wrong.
            if hasattr(tokenizer, "compile"):
                tokenizer.truncation = tokenizer.padding = None
                tokenizer = tokenizer.compile()
                self._encode_options = {"encode_special_tokens": True}
            else:
                tokenizer.no_truncation()
                tokenizer.no_padding()
                tokenizer.encode_special_tokens = True
                self._encode_options = {}
        except Exception as error:  # Before version 1, the library raises only plain exceptions.
            raise InputError(f"{file}: not a tokenizer.json ({one_line(error)})") from error
        self._tokenizer = tokenizer
        self._file_bytes = file.read_bytes()
        self.digest = f"{file_digest(file)} tokenizers {tokenizers.__version__}"

    def count(self, text: str) -> int:
        return len(self._tokenizer.encode(text, add_special_tokens=False, **self._encode_options))


def _find_tokenizer_file(name: str, revision: str, path: str | None) -> Path:
    if path is not None or os.path.exists(name):
        local = existing_path("tokenizer.path", name if path is None else path)
        return local / "tokenizer.json" if local.is_dir() else local
    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(name, "tokenizer.json", revision=revision))
    except Exception as error:  # The client's errors share no base class across its versions.
        raise InputError(
            f"tokenizer.name: cannot download the tokenizer.json of {name} ({one_line(error)});"
            " check the name, or set tokenizer.path to a local copy"
        ) from error
