"""Rewrites each table that has an artifact and SQL in a comment above it: make findings"""

import re
from pathlib import Path

from runner.analysis.artifacts.verify import open_verified
from runner.io.duck import query

ROOT = Path(__file__).parents[2]
FINDINGS, PUBLISHED = ROOT / "docs/findings.md", ROOT / "outputs/published"
TABLE = re.compile(r"<!-- (?P<artifact>\S+\.gz): (?P<sql>(?s:.+?)) -->\n(?P<table>(?:\|.*\n)*)")
# Marks a table that was measured by other means.
NO_ARTIFACT = "<!-- no artifact -->\n"
MACROS = """
-- The last bits of a sum vary, which must not decide how a half is rounded.
CREATE MACRO steady(x) AS round(x, 7) + 1e-9;
CREATE MACRO n(x) AS format('{:,}', round(steady(x))::BIGINT);
CREATE MACRO f(x) AS printf('%.3f', steady(x));
CREATE MACRO d(x) AS printf('%.1f', steady(x));
CREATE MACRO pct(x) AS if(x >= 0.9995 AND x < 1, printf('%.2f', steady(100 * x)), d(100 * x)) || '%';
CREATE MACRO usd(x) AS printf('$%.2f', steady(x));
CREATE MACRO dollars(x) AS if(x <= -0.005, '-', '') || usd(abs(x));
CREATE MACRO ci(x, low, high) AS f(x) || printf(' (%.2f to %.2f)', steady(low), steady(high));
CREATE MACRO signed(x) AS printf('%+.1f', steady(100 * x));
CREATE MACRO points(c) AS signed(c.gain) || ' (' || signed(c.low) || ' to ' || signed(c.high) || ')';
CREATE TABLE t AS
SELECT s.*, v.saving, v.checks, v.rescued, v.hurt, c.charged_tokens, c.charged_usd,
    coalesce(v.verdict, if(s.arm = 'oracle', 'ceiling', 'baseline')) AS verdict
FROM summary AS s LEFT JOIN verdicts AS v USING (position) JOIN arm_costs AS c ON c.point = s.point
ORDER BY position;
"""


def markdown(names, rows):
    cells = [["" if value is None else str(value) for value in row] for row in rows]
    rules = [
        "---:" if all(re.match(r"[-+$\d]|$", value) for value in column) else "---"
        for column in zip(*cells, strict=True)
    ]
    return "".join(f"| {' | '.join(row)} |\n" for row in (names, rules, *cells))


def refreshed(text, artifact):
    with open_verified(artifact) as connection:
        connection.execute(MACROS)

        def table(found):
            if found["artifact"] != artifact.name:
                return found[0]
            return found[0].removesuffix(found["table"]) + markdown(*query(connection, found["sql"]))

        return TABLE.sub(table, text)


if __name__ == "__main__":
    for path in sorted(PUBLISHED.iterdir()):
        FINDINGS.write_text(refreshed(FINDINGS.read_text(), path))
