"""Exact counts with any tokenizer.json."""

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
        self._load(_tokenizer_file(name, revision, path))

    def __getstate__(self) -> bytes:
        return self._data

    def __setstate__(self, data: bytes) -> None:
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "tokenizer.json").write_bytes(data)
            self._load(Path(folder, "tokenizer.json"))

    def _load(self, file: Path) -> None:
        import tokenizers

        try:
            loaded: Any = tokenizers.Tokenizer.from_file(str(file))
            # Many files truncate or pad to a model's input length, which would falsify every count.
            if hasattr(loaded, "compile"):
                loaded.truncation = loaded.padding = None
                loaded = loaded.compile()
                self._options = {"encode_special_tokens": True}
            else:
                loaded.no_truncation()
                loaded.no_padding()
                loaded.encode_special_tokens = True
                self._options = {}
        except Exception as error:  # Before version 1, the library raises nothing narrower.
            raise InputError(f"{file}: not a tokenizer.json ({one_line(error)})") from error
        self._tokenizer, self._data = loaded, file.read_bytes()
        self.digest = f"{file_digest(file)} tokenizers {tokenizers.__version__}"

    def count(self, text: str) -> int:
        return len(self._tokenizer.encode(text, add_special_tokens=False, **self._options))


def _tokenizer_file(name: str, revision: str, path: str | None) -> Path:
    if path is not None or os.path.exists(name):
        local = existing_path("tokenizer.path", name if path is None else path)
        return local / "tokenizer.json" if local.is_dir() else local
    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(name, "tokenizer.json", revision=revision))
    except Exception as error:  # The client's errors share no base class across its versions.
        raise InputError(f"tokenizer.name: cannot get {name}'s tokenizer.json: {one_line(error)}") from error
