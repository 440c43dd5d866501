from runner.adapters.renderers.anchors import Anchors
from runner.adapters.renderers.files import Files
from runner.adapters.renderers.outline import Outline
from runner.adapters.renderers.snippets import Snippets
from runner.contract import Hit, Reply
from support import snapshot_of

CODE = "class A:\n    def f(self):\n        return 1\n    def g(self):\n        return 2\n"
CORPUS = snapshot_of({"a.py": CODE, "long.txt": "line\n" * 100, "b.txt": "end", "empty.py": ""}).corpus


def render(renderer, *hits):
    return renderer.render(Reply(hits), CORPUS)


def test_snippets_stop_at_sixty_lines_and_at_the_end_of_the_file():
    assert render(Snippets(), Hit("long.txt")) == "long.txt:1-60\n" + "line\n" * 60
    assert render(Snippets(), Hit("b.txt", 1, 50), Hit("empty.py")) == "b.txt:1-1\nend\n"


def test_snippets_send_no_line_twice():
    text = render(Snippets(), Hit("long.txt", 2, 2), Hit("long.txt", 1, 3))
    assert text == "long.txt:2-2\nline\nlong.txt:1-1\nline\nlong.txt:3-3\nline\n"


def test_files_are_whole_and_sent_once():
    assert render(Files(), Hit("b.txt"), Hit("a.py", 2, 3), Hit("a.py", 4, 5)) == f"b.txt\nend\na.py\n{CODE}"


def test_an_outline_has_enclosing_definitions_and_no_bodies():
    assert render(Outline(), Hit("a.py", 4, 5)) == "a.py\n1: class A:\n4:     def g(self):\n"


def test_anchors_have_no_content():
    assert render(Anchors(), Hit("a.py", 2, 3, "A.f"), Hit("b.txt")) == "a.py:2-3 A.f\nb.txt\n"


def test_no_hits_cost_nothing():
    assert [render(renderer()) for renderer in (Snippets, Files, Outline, Anchors)] == [""] * 4
