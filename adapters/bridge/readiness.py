"""Waits until a tool can find a name that is known to be there."""

import time
from collections.abc import Sequence

from runner.contract import Broken

from .asking import Asker
from .declaration import Step


def wait_until_found(
    asker: Asker, steps: Sequence[Step], canaries: Sequence[tuple[str, str]], seconds: float, is_server: bool
) -> str | None:
    """Each canary is a document and a name. Returns the complaint if none was found in time."""
    started, bounded = time.monotonic(), [{"timeout": seconds, **step} for step in steps]
    while True:
        for document, name in canaries:
            try:
                reply = asker.ask(bounded, query=name, k=10)
            except Broken as error:
                raise Broken(error.status, f"in its first query (ready.timeout): {error}") from error
            if any(hit.document == document for hit in reply.hits):
                return None
        waited = time.monotonic() - started
        # A server may say anything while it indexes, but waiting will not make a command readable.
        if waited > seconds or (reply.status == "parse_failure" and not is_server):
            return f"the index seems to be empty: {name} was not found in {document} (ready.timeout)"
        time.sleep(min(waited * 0.1, 1))
