"""The `json_schema` verifier. Its library comes with an extra."""

import json
import re
from typing import Any

from rewardproof.core.errors import RewardproofError, describe, import_extra
from rewardproof.models.structured import unfenced

_REFERENCE = re.compile(r'"\$ref": ("(?:[^"\\]|\\.)*")')


def require_valid(schema: dict[str, Any]) -> None:
    """A fault that showed only while a reply was checked would count against the reply."""
    library = import_extra("jsonschema", "A JSON schema", "rubric")
    try:
        _validator_class(schema).check_schema(schema)
        text = json.dumps(schema, default=str)
    except (library.SchemaError, RecursionError, TypeError, AttributeError, ValueError, OverflowError) as error:
        raise RewardproofError(f"its JSON schema is not valid ({describe(error)})") from error
    for reference in map(json.loads, _REFERENCE.findall(text)):
        if not reference.startswith("#"):
            raise RewardproofError("its JSON schema refers to another document, and none is fetched")
        # Below an `$id`, a pointer starts from there and not from the top.
        if reference.startswith("#/") and '"$id"' not in text and not _resolves(schema, reference):
            raise RewardproofError(f"its JSON schema refers to {reference}, which it does not have")


def conforms(schema: dict[str, Any], reply: str) -> bool:
    from referencing import Registry

    try:
        value = json.loads(unfenced(reply), parse_constant=int)  # which refuses NaN
    except ValueError:
        return False
    return bool(_validator_class(schema)(schema, registry=Registry()).is_valid(value))


def _resolves(schema: dict[str, Any], pointer: str) -> bool:
    from referencing import Registry, Resource
    from referencing.exceptions import Unresolvable

    try:
        Registry().resolver_with_root(Resource.opaque(schema)).lookup(pointer)
    except (Unresolvable, ValueError, TypeError):
        return False
    return True


def _validator_class(schema: dict[str, Any]) -> Any:
    from jsonschema.validators import Draft202012Validator, validator_for

    return validator_for(schema, default=Draft202012Validator)
