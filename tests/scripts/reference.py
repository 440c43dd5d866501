"""Writes docs/reference.md from the option files, the metrics' definitions and the SQL views: make manual"""

import re
import textwrap
from collections import defaultdict
from fnmatch import fnmatchcase
from pathlib import Path

import yaml

from runner.analysis.database import ALL_TABLES, ROW_TABLES, create_views
from runner.evaluation import real_runs
from runner.evaluation.metrics import BUILT_IN
from runner.io.duck import load_table, open_duckdb
from runner.launcher.options import GROUPS, read_option

ROOT = Path(__file__).parents[2]
PAGE, CONF, VIEWS = ROOT / "docs/reference.md", ROOT / "conf", ROOT / "runner/analysis/views.yaml"

GROUP_INTRODUCTIONS = {
    "corpus": "The documents that are searched.",
    "task": "The questions that are asked, and their right answers. See [Tasks](tasks.md).",
    "arm": "A ready combination of the groups below. Every retriever is also an arm. See [Arms](arms.md).",
    "retriever": "What finds the hits. For an outside tool's own file, see [Tools](tools.md).",
    "render": "What turns the hits into the text that an agent reads.",
    "memory": "What is carried over from earlier tasks.",
    "history": "Which parts of a conversation each request carries.",
    "compress": "What rewrites each tool result before the agent sees it.",
    "tools": "What an agent can call, or which real agent runs.",
    "tokenizer": "What counts tokens.",
    "cache": "Whether the index is new or warmed up, and whether a provider's prompt cache may help.",
    "model": "What answers an agent's requests. See [Models](models.md).",
    "launcher": "Where cells run.",
}
# The other keys of a ready agent's file say how to start it, and are not for users to change.
AGENT_SETTINGS = ("instructions", "testing", "arguments", "timeout", "pass_env")
LONGEST_DEFAULT = 48

OPENING = """\
# Reference

This page lists every [setting](#settings), [metric](#metrics) and [SQL view](#views). The
[glossary](glossary.md) explains the terms. `make manual` generates the page from the code, so do not edit it
by hand.
"""
SETTINGS = """\
## Settings

```sh
ctxbench arm=bm25 retriever.window=20 limit=5
```

Here `arm=bm25` chooses an option in a group, `retriever.window=20` changes a setting of the chosen retriever,
and `limit=5` changes a general setting. `ctxbench list retriever` shows a group's options with all their
values.
"""
METRICS = """\
## Metrics

A metric is scored for each item, and the `summary` view has its mean. A share runs from 0 to 1. Where its
meaning is a statement, the item scores 1 if that is true and 0 if not. A metric is NULL where it does not
apply.

A spec can base its verdict on any metric that is better higher or lower, if its task produces that metric.
[Methods](methods.md) has the exact rules, and you can [add your own](contributing.md#a-metric).
"""
VIEWS_OPENING = """\
## Views

```sh
ctxbench sql "SELECT name, evidence, context_tokens FROM summary"
```

The views below are public, and later releases keep them working. Any other table or view is internal. A view
that does not apply to a run is empty. Metrics have the type DOUBLE, and `DESCRIBE summary` shows the types of
a view's columns. [Reports](reports.md) has more queries.
"""


class Undescribed(Exception):
    pass


def code(names):
    return ", ".join(f"`{name}`" for name in names)


def paragraph(text):
    return textwrap.fill(text, 120, break_long_words=False, break_on_hyphens=False) + "\n"


def table(headings, rows):
    lines = [headings, ["---"] * len(headings), *rows]
    return "".join("| " + " | ".join(cell.replace("|", r"\|") for cell in line) + " |\n" for line in lines)


def contents(names):
    return paragraph(", ".join(f"[{name}](#{name.replace(' ', '-')})" for name in names))


def comment_of(key, lines):
    """Returns the comment at the end of a key's line, or else the one above it."""
    number = key.start_mark.line
    if beside := re.search(r"\s# (.*)", lines[number]):
        return beside[1]
    first = number
    # The file's first line describes the option.
    while first > 1 and lines[first - 1].lstrip().startswith("#"):
        first -= 1
    return " ".join(line.strip("# ") for line in lines[first:number])


def default_of(value, text):
    written = text[value.start_mark.index : value.end_mark.index]
    if written == "???":
        return "required"
    if "\n" in written or len(written) > LONGEST_DEFAULT:
        return "in its file"
    if other := re.fullmatch(r"\$\{(\w+)}", written):
        return f"the general `{other[1]}`"
    return f"`{written}`"


def is_setting(name, body):
    if name in ("defaults", "about"):
        return False
    if body.get("_target_", "").endswith(".OutsideAgent"):
        return name in AGENT_SETTINGS
    if "capabilities" in body:
        return name == "settings"
    return not (name == "env" and "about" in body)


def settings_of(path, group=None):
    """Yields the name, default and comment of each setting in a file."""
    text = path.read_text()
    lines, root, option = text.splitlines(), yaml.compose(text), read_option(path)

    def walk(mapping, prefix):
        for key, value in mapping.value:
            if key.value == "_target_" or (mapping is root and not is_setting(key.value, option.body)):
                continue
            name, comment = prefix + key.value, comment_of(key, lines)
            if comment and name != group:
                yield name, default_of(value, text), comment
            elif isinstance(value, yaml.MappingNode) and value.value:
                yield from walk(value, f"{name}.")
            else:
                raise Undescribed(f"{name} has no comment in {path}")

    if option.body:
        yield from walk(root, f"{group}." if group and not option.package else "")


def other_choices(body):
    """Returns the options that a file chooses in other groups, as they would be typed."""
    overrides = [entry for entry in body.get("defaults", ()) if isinstance(entry, dict)]
    return [
        f"{key.removeprefix('override /')}={value}" for entry in overrides for key, value in entry.items()
    ]


def option_row(path, group):
    option = read_option(path)
    if not option.about:
        raise Undescribed(f"{path} has no first comment")
    choices = other_choices(option.body)
    if group == "arm":
        changed = {name: values for name, values in option.body.items() if name != "defaults"}
        choices += [
            f"{name}.{key}={'null' if value is None else value}"
            for name, values in changed.items()
            for key, value in values.items()
        ]
    about = f"{option.about} It sets {code(choices)}." if choices else option.about
    return f"[`{path.stem}`](../conf/{group}/{path.name})", about


def setting_rows(paths, group):
    """A setting that has the same comment in several options gets one row."""
    options = defaultdict(lambda: defaultdict(list))
    for path in paths:
        for name, default, comment in settings_of(path, group):
            options[name, comment][default].append(path.stem)
    for (name, comment), by_default in sorted(options.items(), key=lambda entry: entry[0][0]):
        defaults = [
            f"{default} for {', '.join(names)}" if len(by_default) > 1 else default
            for default, names in by_default.items()
        ]
        names = sorted(name for names in by_default.values() for name in names)
        owners = "all" if len(names) == len(paths) else ", ".join(names)
        yield f"`{name}`", owners, "; ".join(defaults), comment


def settings_section():
    root = CONF / "config.yaml"
    chosen = dict(choice.split("=") for choice in other_choices(read_option(root).body))
    yield SETTINGS
    yield contents(["general settings", *GROUPS])
    yield "### General settings\n"
    yield table(
        ("Setting", "Default", "Meaning"), [(f"`{name}`", *rest) for name, *rest in settings_of(root)]
    )
    for group in GROUPS:
        paths = sorted((CONF / group).glob("*.yaml"))
        yield f"### `{group}`\n"
        yield paragraph(f"{GROUP_INTRODUCTIONS[group]} The default is `{chosen[group]}`.")
        yield table(("Option", "What it is"), [option_row(path, group) for path in paths])
        if group != "arm":
            yield table(("Setting", "Options", "Default", "Meaning"), setting_rows(paths, group))


def metrics_section():
    def listing(metrics):
        rows = [(f"`{metric.name}`", metric.direction, metric.unit, metric.meaning) for metric in metrics]
        return table(("Metric", "Better", "Unit", "Meaning"), rows)

    yield METRICS
    yield listing(BUILT_IN.values())
    yield "A run of [`compare`](compare.md) also has these:\n"
    yield listing(real_runs.METRICS)


def view_columns():
    """Returns the columns of each view, from a database with no runs."""
    with open_duckdb() as connection:
        for source, name in ROW_TABLES.items():
            load_table(connection, name, ALL_TABLES[source], [])
        create_views(connection, [], {})
        query = """
            SELECT view_name, list(column_name ORDER BY column_index)
            FROM duckdb_views() AS v JOIN duckdb_columns() ON table_oid = view_oid
            WHERE NOT v.internal GROUP BY ALL
        """
        return dict(connection.execute(query).fetchall())


def column_rows(meanings, columns):
    """Returns the rows for the described columns, and the columns that are left."""
    left = list(columns)
    for patterns in meanings:
        for pattern in patterns.split(", "):
            if not any(fnmatchcase(column, pattern) for column in columns):
                raise Undescribed(f"{VIEWS.name} describes {pattern}, which is not a column")
            left = [column for column in left if not fnmatchcase(column, pattern)]
    return [(code(patterns.split(", ")), meaning) for patterns, meaning in meanings.items()], left


def views_section(described, columns):
    if unlisted := columns.keys() ^ {*described["public"], *described["internal"]}:
        raise Undescribed(f"{VIEWS.name} and the SQL differ on these views: {sorted(unlisted)}")
    all_columns = {column for name in described["public"] for column in columns[name]}
    shared_rows, unshared = column_rows(described["shared"], all_columns)
    yield VIEWS_OPENING
    yield contents(described["public"])
    yield "### Shared columns\n"
    yield "Most views have some of these columns, which are not listed again. A `*` stands for any text.\n"
    yield table(("Column", "Meaning"), shared_rows)
    for name, view in described["public"].items():
        rows, left = column_rows(view.get("columns", {}), columns[name])
        metrics = BUILT_IN if BUILT_IN.keys() <= set(columns[name]) else ()
        left = [column for column in left if column in unshared and column not in metrics]
        yield f"### `{name}`\n"
        yield paragraph(f"A row is {view['row']}.")
        if rows:
            yield table(("Column", "Meaning"), rows)
        if left:
            yield paragraph(f"{'Other columns' if rows else 'Columns'}: {code(left)}.")


def page(columns):
    views = views_section(yaml.safe_load(VIEWS.read_text()), columns)
    return "\n".join([OPENING, *settings_section(), *metrics_section(), *views])


if __name__ == "__main__":
    PAGE.write_text(page(view_columns()))
