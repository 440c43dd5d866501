import pytest

from support import add_arm

SWEEP = ("arm=grep,mine", "limit=40")


@pytest.fixture
def before(cli):
    add_arm("mine")
    cli.sweep(*SWEEP)
    cli("export", "--out", "before.json.gz")
    return "before.json.gz"


def test_the_same_results_are_no_regression_whatever_their_timing(cli, before):
    add_arm("mine", "time.sleep(0.005)\nreturn self.find(query)")
    cli.sweep(*SWEEP)
    done = cli("diff", before, "latest", "--tolerance", "0")
    assert (done.code, done.out.splitlines()[0]) == (0, "### ctxbench: no regression in 2 arms")


@pytest.mark.parametrize(
    ("search", "row"),
    [
        (
            "return self.find(query) if query != 'lookup' else []",
            "| mine | evidence | 1.0000 | 0.9750 | -0.0250 |",
        ),
        ("return [*self.find(query), Hit('shelf/app.py')]", "| mine | context_tokens |"),
        (
            "return self.find(query) if query != 'lookup' else Reply(status='unsupported')",
            "| mine | unsupported |",
        ),
        ("1 / 0", "| mine | status | ok | failed |"),
    ],
)
def test_a_regression_exits_1_with_its_row(cli, before, search, row):
    asked = cli.column("SELECT query FROM results")[0]
    add_arm("mine", search.replace("lookup", asked))
    cli("-m", "tokenizer=chars4", *SWEEP)
    done = cli("diff", before, "latest")
    assert done.code == 1
    assert row in done.out.partition("<details>")[0]


def test_tolerances_and_improvements_pass(cli, before):
    add_arm("mine", "return [*self.find(query), Hit('shelf/app.py', 1, 5)]")
    cli.sweep(*SWEEP)
    assert cli("diff", before, "latest").code == 1
    assert cli("diff", before, "latest", "--tolerance", "context_tokens=90%", "--tolerance", "0").code == 0
    assert cli("diff", "latest", before).code == 0
    assert "did you mean 'evidence'" in cli("diff", before, "latest", "--tolerance", "evidnce=1").err


def test_a_missing_arm_is_a_regression_and_a_new_one_is_not(cli, before):
    cli.sweep("arm=grep", "limit=40")
    assert [cli("diff", *sides).code for sides in ((before, "latest"), ("latest", before))] == [1, 0]


def test_changed_settings_are_compared_and_said(cli, before):
    cli.sweep(*SWEEP, "budget=20")
    done = cli("diff", before, "latest")
    assert (done.code, "overrides differ" in done.out) == (1, True)


@pytest.mark.parametrize(
    ("override", "message"), [("seed=1", "items"), ("corpus.exclude=[kiosk/]", "corpora")]
)
def test_different_corpora_or_items_are_refused(cli, before, override, message):
    cli.sweep(*SWEEP, override)
    done = cli("diff", before, "latest")
    assert (done.code, done.out) == (2, "")
    assert f"different {message}" in done.err


def test_a_widened_sweep_is_paired_by_config_and_never_across_budgets(cli, before):
    cli.sweep(*SWEEP, "budget=50,4000")
    assert cli("diff", before, "latest").code == 0
    cli("export", "--out", "wide.json")
    cli.sweep(*SWEEP, "budget=4000,8000")
    done = cli("diff", "wide.json", "latest")
    assert "| grep budget=50 | status | ok | absent |" in done.out
    assert "evidence" not in done.out
