"""All that an arm or a model needs to know about ctxbench. Standard library only."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, Protocol

Status = Literal["ok", "empty", "error", "timeout", "parse_failure", "degraded", "unsupported"]
Relation = Literal["callers", "callees", "impact"]
# The statuses that score 0, and keep their cost.
FAILURES = ("error", "timeout", "parse_failure")

_TEST_PATH = re.compile(
    r"(^|/)(tests?|__tests__)/"
    r"|(^|/)(test_[^/]*|tests?\.\w+|conftest\.py)$"
    r"|[_.](tests?|spec)\.\w+$"
)


@dataclass(frozen=True)
class Document:
    """A file or other text. `id` is its POSIX path from the corpus root; lines end in `\\n`."""

    id: str
    text: str
    language: str = "text"
    # A tool's JSON, which is what an agent is sent. Its `text` is then for searching, and has six lines:
    # name, namespace, tags, description, parameters, and what its server says of itself.
    schema: str = ""

    @cached_property
    def lines(self) -> list[str]:
        # Not splitlines(): parsers and editors do not count a form feed as a line break.
        return self.text.removesuffix("\n").split("\n") if self.text else []

    @cached_property
    def is_test(self) -> bool:
        return not self.schema and _TEST_PATH.search(self.id) is not None


class Corpus:
    """Documents in order of id. Iterate over it, or look one up: `corpus["src/app.py"]`."""

    def __init__(self, documents: Iterable[Document]) -> None:
        self.documents = tuple(sorted(documents, key=lambda document: document.id))
        self._by_id = {document.id: document for document in self.documents}

    def __iter__(self) -> Iterator[Document]:
        return iter(self.documents)

    def __len__(self) -> int:
        return len(self.documents)

    def __contains__(self, document_id: object) -> bool:
        return document_id in self._by_id

    def __getitem__(self, document_id: str) -> Document:
        return self._by_id[document_id]


@dataclass(frozen=True)
class Hit:
    """Lines `start` to `end` of a document, 1-based and inclusive; without them, all of it.

    `via` says how the retriever found it, for whoever audits a result.
    """

    document: str
    start: int | None = None
    end: int | None = None
    symbol: str | None = None
    via: str | None = None


@dataclass(frozen=True)
class Exchange:
    """One call to an outside tool as an agent would write it, and the whole of what came back."""

    request: str
    reply: str


@dataclass(frozen=True)
class Reply:
    """Hits, with a tool's own text or an outcome other than `ok` and the reason for it."""

    hits: Sequence[Hit] = ()
    text: str | None = None
    status: Status = "ok"
    reason: str | None = None
    exchanges: Sequence[Exchange] = ()
    # What the tool says that the reply costs. It is stored apart, and decides nothing.
    own_tokens: int | None = None
    # True if `text` only says where the code is, so that an agent would go on to read it.
    needs_read: bool = False


class Unavailable(Exception):
    """Raise it, with the install line, when a tool is missing. The cell is then no failure."""


class Broken(Exception):
    """Raise it when a tool has died or hung. The item fails, and the arm is started again."""

    def __init__(self, status: Literal["error", "timeout"], reason: str) -> None:
        super().__init__(reason)
        self.status = status


class Retriever(Protocol):
    """Optional methods: `load(corpus, folder)` reopens what `index` saved; `close()` cleans up."""

    def index(self, corpus: Corpus, folder: Path) -> None:
        """Build the index. `folder` is empty; what is left in it counts as the index's size."""

    def search(self, query: str, k: int) -> Sequence[Hit] | Reply:
        """At most `k` hits, best first."""


class Relating(Protocol):
    """A retriever that can answer `task=calls`."""

    def related(self, target: Hit, relation: Relation) -> Sequence[Hit] | Reply:
        """All of them, not `k`. Each hit starts inside the related definition, or names it as `symbol`."""


@dataclass(frozen=True)
class PatternSearch:
    """A search as an agent wrote it for grep."""

    # The same search in plain words, which is the query for a retriever that takes no pattern.
    words: str
    # A regular expression that Python and ripgrep read alike. It starts with `(?i)` if case is ignored.
    pattern: str
    # The files and folders to search, from the corpus's root. None means all of it.
    paths: Sequence[str] = ()
    # Globs such as `*.py`, of which a file must match one. A leading `!` leaves files out.
    globs: Sequence[str] = ()


class PatternSearching(Protocol):
    """A retriever that takes a real agent's own pattern in `task=lookups`."""

    def search_pattern(self, search: PatternSearch, k: int) -> Sequence[Hit] | Reply: ...


class Updating(Protocol):
    """A retriever that follows changes. One that does not is built anew after each.

    If `update` may return before the index has caught up, add a `settle()` that waits until it has.
    """

    def update(self, corpus: Corpus, changed: Sequence[str]) -> None:
        """`changed` has the ids of the documents added, edited and, if not in `corpus`, removed."""


@dataclass(frozen=True)
class Identity:
    """Which outside tool an arm is. `version` and `digest` are part of each cell's key."""

    version: str | None
    digest: str = ""
    pinned: str | None = None
    install: str | None = None
    licence: str | None = None
    deviation: str | None = None
    # The parser or server inside it, which some gold may come from too.
    engine: str | None = None


@dataclass(frozen=True)
class Overhead:
    """What an outside tool costs whatever it is asked. The runner counts the texts."""

    schemas: str = ""
    instructions: str = ""
    opening: Sequence[Exchange] = ()
    # The size of each file that it wrote.
    footprint: Mapping[str, int] = field(default_factory=dict)
    nodes: int | None = None


class Outside(Protocol):
    """A retriever that stands for another program. Its folder lies outside any repository.

    Optional: `stage_update(corpus, changed)` comes before `update`, and is off the clock too.
    """

    outside: Literal[True]

    def stage(self, corpus: Corpus, folder: Path, is_new: bool = True) -> None:
        """Before `index`, or with `is_new` false before `load`, and off the clock."""

    def watch(self) -> None:
        """After `index` or `load`, in a task whose corpus will change. It counts as index time."""

    def lookup(self, name: str, k: int) -> Reply:
        """In place of `search`, for the tasks that ask for names."""

    def overhead(self) -> Overhead: ...


class Serving(Protocol):
    """An outside tool whose `Overhead.schemas` an agent may call as they are.

    Optional: `next_call(capability, query or Hit, k, replies)` guides the simulated agent. It returns the
    `ToolCall` that follows those replies or, after the last, a `Reply` with the hits in them.
    """

    def call(self, name: str, arguments: dict[str, Any]) -> str: ...


class Renderer(Protocol):
    def render(self, reply: Reply, corpus: Corpus) -> str:
        """The text for the agent, most useful first: the runner cuts it to the budget."""


@dataclass(frozen=True)
class Episode:
    """An earlier task, the documents that it touched, and whether that solved it."""

    id: str
    query: str
    documents: Sequence[str]
    success: bool = True


@dataclass(frozen=True)
class Recollection:
    """One thing that a memory puts before the agent. `text` is sent, and charged."""

    id: str
    channel: Literal["episode", "skill"]
    similarity: float
    text: str
    # What it speaks for, and the episodes that it comes from.
    documents: Sequence[str] = ()
    episodes: Sequence[str] = ()


@dataclass(frozen=True)
class Recall:
    hits: Sequence[Hit]
    memories: Sequence[Recollection] = ()


class Memory(Protocol):
    def learn(self, episodes: Sequence[Episode]) -> None:
        """Oldest first. It is called again whenever more has become past."""

    def recall(self, query: str, hits: Sequence[Hit], corpus: Corpus, k: int) -> Recall:
        """`hits` are the retriever's. At most `k` come back, in any order that memory suggests."""


@dataclass(frozen=True)
class ToolSchema:
    name: str
    description: str
    # A JSON Schema.
    parameters: Mapping[str, Any]


@dataclass(frozen=True)
class ToolCall:
    id: str
    name: str
    # JSON as the model wrote it, which may be malformed.
    arguments: str


@dataclass(frozen=True)
class Message:
    role: Literal["system", "user", "assistant", "tool"]
    text: str = ""
    calls: Sequence[ToolCall] = ()
    # The call that a tool's message answers.
    call_id: str | None = None
    # What a provider needs back with its own reply, such as signed reasoning. It must be JSON.
    opaque: Any = None
    # True where a later request is expected to start with everything up to here, so caching it should pay.
    ends_prefix: bool = False


@dataclass(frozen=True)
class ToolOutput:
    """A tool's result, with the call that asked for it."""

    call: ToolCall
    text: str
    # As `audit` classifies the call: read, search, list, edit, test, run, web, mcp, subagent or other.
    kind: str = "other"
    # The shell command that the call ran, if it ran one. It must never be run again.
    command: str = ""


class Compressor(Protocol):
    """Optional: `identify()` gives an outside tool's `Identity`, `start()` loads it, `close()` cleans up."""

    def compress(self, output: ToolOutput) -> str:
        """The text that the agent sees in place of `output.text`. It is asked once for equal outputs.

        If it raises, the agent sees the original, and the failure is counted.
        """


@dataclass(frozen=True)
class Usage:
    """A provider's own counts. `input` is what was neither read from its cache nor written to it."""

    input: int
    output: int | None
    cache_read: int = 0
    cache_write: int = 0
    # Parts of `cache_write` and of `output`.
    cache_write_1h: int = 0
    reasoning: int | None = None

    @property
    def prompt(self) -> int:
        return self.input + self.cache_read + self.cache_write


@dataclass(frozen=True)
class Completion:
    message: Message
    # None unless a provider said so.
    usage: Usage | None = None
    served_model: str | None = None
    stop: str | None = None
    retries: int = 0
    # The service tier that it is billed at, if that has prices of its own: `fast` or `priority`, for example.
    tier: str | None = None


@dataclass(frozen=True)
class Embedding:
    vectors: Sequence[Sequence[float]]
    usage: Usage | None = None
    served_model: str | None = None
    retries: int = 0


class Refused(Exception):
    """Raise it when a model will never take this request. The item fails; any other error stops the cell."""


class Overflow(Refused):
    """The request is longer than the model's context."""


class Model(Protocol):
    """Optional: `name`, `provider`, `is_paid`, `is_simulated`, `max_output`, `concurrency`, `embed()`."""

    def complete(self, messages: Sequence[Message], tools: Sequence[ToolSchema]) -> Completion: ...


class Metered(Protocol):
    """The cell's model. An arm's class whose config has `metered: true` is given it as `meter`."""

    def embed(self, texts: Sequence[str]) -> Sequence[Sequence[float]]: ...

    def extract(self, messages: Sequence[Message]) -> str: ...


@dataclass(frozen=True)
class Event:
    """A message in a conversation's history. Turns count from 1, and each starts with a user's message."""

    id: str
    turn: int
    message: Message
    # The runner's count of its text and its calls.
    tokens: int
    # As the conversation's file labels it, if it does.
    sensitivity: str = ""


@dataclass(frozen=True)
class Kept:
    """An event to send: as it is, or as `message`, which may shorten its text and its calls' arguments."""

    id: str
    message: Message | None = None
    # How it was found, if it had left the recent turns.
    via: str | None = None
    # What `message` tells the agent to pass to `read_back`, to get the text that was left out.
    handle: str | None = None


@dataclass(frozen=True)
class Selection:
    """In their first order, each call with its results, and within the budget together with `notes`."""

    kept: Sequence[Kept]
    notes: str = ""
    # The policy's own figures, such as what it dropped and why. They decide nothing.
    facts: Mapping[str, float] = field(default_factory=dict)
    # The event up to which later requests will be the same. It gets a cache breakpoint, as the last one does.
    cache_at: str | None = None
    # A summary that a model is taken to have just written from the last prompt. That request is charged.
    summary: str = ""


@dataclass(frozen=True)
class Asking:
    """A request that history is to be chosen for.

    The user's message that opens `turn` is `query`. It is always sent, and is outside the budget.
    """

    query: str
    turn: int
    budget: int | None
    # A turn's first request, one that follows a tool's result, or one that must answer.
    phase: Literal["route", "interpret", "answer"] = "route"


Search = Callable[[str, int], Sequence[Hit]]


class Services(Metered, Protocol):
    """What a history policy may ask of the runner."""

    def count(self, message: Message) -> int:
        """Its tokens, as `Event.tokens` counts them."""

    def index(self, corpus: Corpus) -> Search:
        """The arm's retriever, built anew over these documents."""


class History(Protocol):
    """Each conversation has an instance of its own.

    Optional: `read(handle) -> str` becomes a tool of the agent's; with `fresh()`, an instance goes on
    into a conversation that follows its own; with `has_budget = False`, no budget applies to it.
    """

    def start(self, services: Services) -> None: ...

    def add(self, event: Event) -> None: ...

    def select(self, asking: Asking) -> Selection: ...
