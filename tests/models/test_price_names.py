import pytest

from runner.models.price_names import similar_priced_model, with_suggestion


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("claude-sonet-4-5", "claude-sonnet-4-5"),
        ("gateway/claude-sonet-4-5-20250929", "claude-sonnet-4-5"),
        ("gtp-4o-mini", "gpt-4o-mini"),
        ("our-finetune-v2", "our-fine-tune-v2"),
        ("our-fine-tune-v2", None),
        ("gpt-4o-mini", None),
        ("claude-opus-97", None),
        ("something else", None),
    ],
)
def test_only_a_misspelling_gets_a_suggestion(name, expected):
    assert similar_priced_model(name, ["our-fine-tune-v2"]) == expected


def test_the_suggestion_follows_the_name():
    assert with_suggestion("gtp-4o-mini") == "gtp-4o-mini (did you mean 'gpt-4o-mini'?)"
    assert with_suggestion("mine") == "mine"
