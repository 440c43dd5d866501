import copy
import functools
import gc
import hashlib
import json
import os
import shutil
import socket
import string
import sys
import threading
from dataclasses import dataclass
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from importlib.util import find_spec
from unittest import mock

import duckdb
import pytest
from hypothesis import HealthCheck, settings

from mocks.provider import KEY, serving
from runner.cli.main import main
from runner.errors import InputError
from runner.io.downloads.packages import package_file
from runner.launcher import composition
from runner.models.tokenizers.vocabularies import VOCABULARY_WHEEL
from support import need, write

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

OUTER_ENVIRONMENT = dict(os.environ)
# These run whole commands, download, or import a large library.
SLOW_FIXTURES = {"cli", "provider", "mirror", "tiny_models"}


def pytest_collection_modifyitems(items):
    for item in items:
        if SLOW_FIXTURES.intersection(item.fixturenames) and not item.get_closest_marker("quick"):
            item.add_marker(pytest.mark.slow)


@pytest.fixture(scope="session")
def closed_port():
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{reserved.getsockname()[1]}"


@pytest.fixture(scope="session", autouse=True)
def cached_composition():
    """Hydra takes a fifth of most tests' time, and the same option files always give the same config."""
    compose = composition._compose
    cache = {}

    def cached_compose(composer, chosen, options):
        files = [
            (group, name, option.body, option.package)
            for group in options
            for name, option in options[group].items()
        ]
        key = repr([chosen, files])
        if key not in cache:
            cache[key] = compose(composer, chosen, options)
        return copy.deepcopy(cache[key])

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(composition, "_compose", cached_compose)
        yield


@pytest.fixture(scope="session", autouse=True)
def rare_collections():
    """Full collections would walk every imported module again and again."""
    gc.freeze()
    gc.set_threshold(50_000)


@pytest.fixture(scope="session", autouse=True)
def one_duckdb_thread():
    """Tests already fill the cores. A command that is run as a subprocess still uses every thread."""
    connect = duckdb.connect

    def connect_with_one_thread(*arguments, config=None, **settings):
        return connect(*arguments, config={"threads": 1, **(config or {})}, **settings)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(duckdb, "connect", connect_with_one_thread)
        yield


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch, closed_port):
    """An empty working folder and cache, and no way off this machine."""
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")
    monkeypatch.setattr(sys, "path", list(sys.path))
    # An arm has a process to itself. Here, each index would walk all that earlier tests left.
    monkeypatch.setattr(gc, "freeze", lambda: None)
    for name in ("CTXBENCH_MIRROR", "CTXBENCH_OUTPUT_DIR", "TIKTOKEN_CACHE_DIR", "PIP_NO_INDEX"):
        monkeypatch.delenv(name, raising=False)
    for name in [name for name in os.environ if name.startswith(("OPENAI_", "ANTHROPIC_"))]:
        monkeypatch.delenv(name)
    # Tests run side by side, and threads of linear algebra would only fight over the cores.
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    monkeypatch.setenv("CTXBENCH_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
    monkeypatch.setenv("PIP_INDEX_URL", f"{closed_port}/simple")
    for spell in (str.lower, str.upper):
        monkeypatch.setenv(spell("http_proxy"), closed_port)
        monkeypatch.setenv(spell("https_proxy"), closed_port)
        monkeypatch.setenv(spell("no_proxy"), "127.0.0.1")


@pytest.fixture(scope="session")
def real_downloads(tmp_path_factory):
    """A mirror folder with Django and the vocabularies, fetched once from the user's package index."""
    folder = tmp_path_factory.mktemp("mirror")
    django = ("django", "5.2", "1a47f7a7a3d43ce64570d350e008d2949abe8c7e21737b351b6a1611277c6d89")
    try:
        # A test may ask for this after `isolated` has shut the network off.
        with mock.patch.dict(os.environ, OUTER_ENVIRONMENT, clear=True):
            for pin, ending in ((VOCABULARY_WHEEL, "-py3-none-any.whl"), (django, ".tar.gz")):
                (folder / f"{pin[0]}-{pin[1]}{ending}").write_bytes(package_file(*pin)[0].read_bytes())
    except InputError as error:
        pytest.skip(str(error))
    return folder


@pytest.fixture
def mirror(real_downloads, monkeypatch):
    monkeypatch.setenv("CTXBENCH_MIRROR", str(real_downloads))


@dataclass
class Done:
    code: int
    out: str
    err: str


class Cli:
    def __init__(self, capsys):
        self._capsys = capsys

    def __call__(self, *arguments):
        code = main([str(argument) for argument in arguments])
        return Done(code, *self._capsys.readouterr())

    def sweep(self, *overrides, code=0):
        done = self("-m", "tokenizer=chars4", *overrides)
        assert done.code == code, done.err
        return done

    def sql(self, query, *flags):
        done = self("sql", query, "--format", "json", *flags)
        assert done.code == 0, done.err
        return json.loads(done.out)

    def column(self, query, *flags):
        return [next(iter(row.values())) for row in self.sql(query, *flags)]


@pytest.fixture
def cli(capsys):
    return Cli(capsys)


@pytest.fixture(scope="session")
def once(tmp_path_factory):
    """Calls a fixture's `prepare` for the first test only. Later ones get a copy of its files and result."""
    prepared = {}

    def call_once(prepare):
        key = prepare.__code__
        if key in prepared:
            shutil.copytree(prepared[key][0], ".", dirs_exist_ok=True)
        else:
            result = prepare()
            prepared[key] = shutil.copytree(".", tmp_path_factory.mktemp("prepared") / "work"), result
        return copy.deepcopy(prepared[key][1])

    return call_once


@pytest.fixture
def provider(monkeypatch):
    need(find_spec("openai") and find_spec("anthropic"), "the live extra")
    for name in ("OPENAI_API_KEY", "ANTHROPIC_API_KEY"):
        monkeypatch.setenv(name, KEY)
    with serving() as served:
        yield served


class Index:
    """A package index on loopback."""

    def __init__(self, folder, url):
        self.folder, self.url = folder, url

    def publish(self, package, filename, data, served=None):
        link = f'<a href="../../files/{filename}#sha256={hashlib.sha256(data).hexdigest()}">{filename}</a>'
        write(self.folder, {f"files/{filename}": served or data, f"simple/{package}/index.html": link})
        return hashlib.sha256(data).hexdigest()


class Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *arguments):
        pass


@pytest.fixture
def index(tmp_path, monkeypatch):
    folder = tmp_path / "index"
    with ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(Quiet, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setenv("PIP_INDEX_URL", f"{url}/simple")
        yield Index(folder, url)
        server.shutdown()


@pytest.fixture(scope="session")
def tiny_models(tmp_path_factory):
    """Folders with an embedding model and a cross-encoder: the real libraries, with a few random weights."""
    need(find_spec("sentence_transformers"), "the neural extra")
    import torch
    import transformers

    folder = tmp_path_factory.mktemp("models")
    torch.manual_seed(0)
    torch.set_num_threads(1)
    letters = [*string.ascii_lowercase, *string.digits]
    words = [
        "[PAD]",
        "[UNK]",
        "[CLS]",
        "[SEP]",
        "[MASK]",
        "feed",
        "quokka",
        *letters,
        *(f"##{c}" for c in letters),
    ]
    tokenizer = transformers.BertTokenizer(
        vocab={word: n for n, word in enumerate(words)}, model_max_length=64
    )
    sizes = {"hidden_size": 64, "num_attention_heads": 1, "intermediate_size": 8, "num_hidden_layers": 1}
    config = transformers.BertConfig(vocab_size=len(words), num_labels=1, **sizes)
    for name, kind in (
        ("model", transformers.BertModel),
        ("reranker", transformers.BertForSequenceClassification),
    ):
        kind(config).save_pretrained(folder / name)
        tokenizer.save_pretrained(folder / name)
    return {name: folder / name for name in ("model", "reranker")}
