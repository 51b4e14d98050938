"""Every JSON document that we write names its format and version."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rewardproof.core.errors import RewardproofError, file_error


@dataclass(frozen=True)
class Schema:
    name: str
    version: int

    def document(self, **fields: Any) -> dict[str, Any]:
        return {"schema": f"{self.name}/{self.version}", **fields}

    def check(self, document: Any, source: str) -> dict[str, Any]:
        name, _, version = str(document.get("schema") if isinstance(document, dict) else "").partition("/")
        if name != self.name or not version.isdecimal():
            raise RewardproofError(f"{source}: is not a {self.name} document")
        if int(version) > self.version:
            raise RewardproofError(f"{source}: is version {version} of {name}; upgrade rewardproof to read it")
        return dict(document)

    def read(self, path: Path) -> dict[str, Any]:
        try:
            return self.check(json.loads(path.read_bytes()), str(path))
        except OSError as error:
            raise file_error(path, None, f"cannot be read ({error.strerror})") from error
        except json.JSONDecodeError as error:
            raise file_error(path, error.lineno, f"not valid JSON ({error.msg.lower()})") from error
        except (UnicodeDecodeError, RecursionError) as error:
            raise file_error(path, None, "not valid JSON") from error
