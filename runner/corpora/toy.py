"""The built-in corpus: a small lending library in Python and JavaScript."""

from dataclasses import dataclass
from pathlib import Path

from runner.corpora.collector import Collector, Patterns
from runner.corpora.snapshot import Snapshot
from runner.io.yaml_file import read_yaml


@dataclass(frozen=True)
class Toy:
    include: Patterns = None
    exclude: Patterns = None

    def load(self) -> Snapshot:
        collector = Collector(self.include, self.exclude)
        # The code is kept in one data file, so that no formatter, linter or test runner picks it up.
        files = read_yaml(Path(__file__).with_name("toy.yaml"), is_ours=True).value
        for name, text in files.items():
            if collector.wants(name):
                collector.add_text(name, text)
        return collector.snapshot("toy", {})
