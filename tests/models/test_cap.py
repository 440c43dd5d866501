import pytest

from runner.contract import Usage
from runner.errors import CellFailed
from runner.models.metering.cap import Cap
from runner.models.metering.ledger import COLUMNS
from runner.models.metering.row_prices import row_rate
from runner.models.tiers import served_tier

FOR_AN_HOUR = {"system": [{"text": "Hi", "cache_control": {"type": "ephemeral", "ttl": "1h"}}]}


@pytest.mark.parametrize(
    ("model", "fields", "prompt", "prices"),
    [
        ("claude-opus-4-8", {}, 1000, (6.25, 25)),
        ("claude-opus-4-8", {"speed": "fast"}, 1000, (12.5, 50)),
        ("claude-opus-4-8", {"speed": "fast", **FOR_AN_HOUR}, 1000, (20, 50)),
        ("claude-opus-4-8", {"system": '{"ttl": "1h"}'}, 1000, (6.25, 25)),
        # With its margin, this prompt passes 200,000 tokens.
        ("claude-sonnet-4-5", FOR_AN_HOUR, 150_000, (12, 22.5)),
        ("gpt-4o", {"service_tier": "default"}, 1000, (2.5, 10)),
        ("gpt-4o", {"service_tier": "priority"}, 1000, (4.25, 17)),
        # The project's default tier may be a dearer one.
        ("gpt-4o", {}, 1000, (4.25, 17)),
    ],
)
def test_a_reservation_is_at_the_dearest_prices_that_may_apply(model, fields, prompt, prices):
    expected = ((prompt * 1.5 + 600) * prices[0] + 100 * prices[1]) / 1e6
    assert Cap(9).reserve(model, prompt, 100, fields).usd == pytest.approx(expected)


def test_ultrafast_has_prices_of_its_own():
    tier = served_tier({}, {"service_tier": "ultrafast"})
    costs = [Cap().cost(["gpt-6.2-sol"], Usage(1000, 100), name) for name in (None, "priority", tier)]
    assert costs[0] < costs[1] < costs[2]


def test_a_reply_that_names_no_tier_is_priced_as_it_was_asked_for():
    assert served_tier({"speed": "fast"}, {"service_tier": "standard"}) == "fast"
    assert served_tier({"service_tier": "priority"}, {"service_tier": "auto"}) == "priority"


def test_a_dearer_tier_with_no_price_is_never_charged_as_the_standard_one():
    name = "claude-sonnet-4-5"
    with pytest.raises(CellFailed, match="at the fast tier has no price"):
        Cap(9).reserve(name, 10, 10, {"speed": "fast"})
    cap = Cap(9)
    cap.settle(cap.reserve(name, 10, 10), [name], Usage(10, 10), "fast")
    with pytest.raises(CellFailed, match="at the fast tier has no price"):
        cap.reserve(name, 10, 10)
    row = dict.fromkeys(COLUMNS) | {"model_name": name, "tier": "fast"}
    assert row_rate(row, {}) is None

    prices = {name: {"input": 18, "output": 90}}
    assert row_rate(row, prices).input == 18
    assert Cap(9, prices=prices).reserve(name, 10, 10, {"speed": "fast"}).usd > 0
    assert Cap(tokens=9000).reserve(name, 10, 10, {"speed": "fast"}).tokens > 0
    assert row_rate(row | {"tier": "priority"}, {}).input == 3
