"""The base class of the typed records that are stored as JSON."""

from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from runner.store.sealed import Damaged, read_sealed


class StoredRecord(BaseModel):
    """`to_json` returns exactly the fields that were read or set, so a record's digest stays the same."""

    # A format may gain optional fields, which an older reader must keep.
    model_config = ConfigDict(frozen=True, extra="allow", defer_build=True)

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            return cls.model_validate(read_sealed(path))
        except ValidationError as error:
            problem = error.errors()[0]
            field = ".".join(map(str, problem["loc"]))
            raise Damaged(
                f"{path}: its contents do not fit the format ({field}: {problem['msg']})"
            ) from error

    def to_json(self) -> dict[str, Any]:
        return self.model_dump(exclude_unset=True)

    def updated(self, **changes: Any) -> Self:
        return self.model_copy(update=changes)
