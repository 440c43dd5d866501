import shutil
from importlib.util import find_spec

import pytest

from runner.adapters.retrievers.neural.dense import Dense
from runner.adapters.retrievers.neural.rerank import HybridRerank
from support import need, snapshot_of, write

FILES = {
    "a.py": "def f(user):\n    return user.password_hash == digest(secret)\n",
    "b.py": "def g(image):\n    return image.resize(width, height)\n",
    "c.py": "def h(order):\n    return sum(line.price for line in order)\n",
}


@pytest.fixture(scope="session")
def real_models():
    need(find_spec("sentence_transformers"), "the neural extra")
    from huggingface_hub import snapshot_download

    names = ("sentence-transformers/all-MiniLM-L6-v2", "cross-encoder/ms-marco-MiniLM-L6-v2")
    wanted = ["*.json", "vocab.txt", "model.safetensors"]
    try:
        return [snapshot_download(name, allow_patterns=wanted) for name in names]
    except Exception as error:
        pytest.skip(f"the model hub cannot be reached: {error}")


@pytest.mark.slow
def test_real_models_match_by_meaning(real_models, tmp_path):
    for retriever in (Dense(real_models[0]), HybridRerank(*real_models)):
        retriever.index(snapshot_of(FILES).corpus, tmp_path)
        assert retriever.search("login credentials", 1)[0].document == "a.py"
        assert retriever.search("shrink a photo", 1)[0].document == "b.py"
        retriever.close()


def test_vectors_are_cached_by_content_and_model_and_the_cache_is_declared(tiny_models, tmp_path):
    def caveats(files, **settings):
        dense = Dense(**{"model": tiny_models["model"]} | settings)
        dense.index(snapshot_of(files).corpus, tmp_path)
        dense.close()
        return [caveat[:6] for caveat in dense.caveats]

    assert caveats(FILES) == []
    assert caveats(FILES | {"c.py": "changed"}) == ["2 of 3"]
    assert caveats(FILES, model=shutil.copytree(tiny_models["model"], tmp_path / "copy")) == ["3 of 3"]
    assert caveats(FILES, model=tiny_models["reranker"]) == []
    assert caveats(FILES, cache_vectors=False) == []


def test_without_the_extra_the_cell_is_unavailable(cli, monkeypatch):
    hidden = write("hide", {"sentence_transformers.py": "raise ImportError\n"})
    monkeypatch.syspath_prepend(hidden.absolute())
    cli.sweep("arm=grep,dense,hybrid_rerank", "limit=2")
    rows = cli.sql("SELECT status, reason FROM cells WHERE arm <> 'grep'")
    assert rows == [{"status": "unavailable", "reason": 'it needs an extra: pip install ".[neural]"'}] * 2


def test_a_models_folder_is_in_the_key_by_its_content(cli, monkeypatch):
    monkeypatch.syspath_prepend(write("hide", {"sentence_transformers.py": "raise ImportError\n"}).absolute())
    for folder, weights in (("one", "1"), ("two", "1"), ("one", "2")):
        cli.sweep("arm=dense", f"retriever.model={write(folder, {'weights': weights})}", "limit=1")
    first, moved, changed = cli.column("SELECT key FROM cells", "--run", "all")
    assert first == moved != changed
