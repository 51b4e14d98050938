"""The address of a cluster's head."""

import ipaddress
import re
import socket

from rewardproof.core.errors import RewardproofError

AUTO = "auto"

_KNOCK_SECONDS = 5


def endpoint(address: str) -> tuple[str, int]:
    """Ray takes other forms too, and some of them, such as "local", would start a cluster."""
    found = re.fullmatch(r"(?:\[([0-9a-fA-F:.]+)\]|([\w.-]+)):([0-9]{1,5})", str(address))
    if not found or int(found[3]) > 65535:
        raise RewardproofError(f"the Ray address must be the head's HOST:PORT, or {AUTO}, not '{address}'")
    return found[1] or found[2], int(found[3])


def require_listener(address: str) -> None:
    """Ray itself would keep trying for minutes."""
    try:
        socket.create_connection(endpoint(address), _KNOCK_SECONDS).close()
    except (OSError, UnicodeError) as error:
        cause = getattr(error, "strerror", None) or error
        raise RewardproofError(
            f"no Ray cluster answers at {address} ({cause}): give the address that `ray start --head` printed"
        ) from error


def is_same(named: str, actual: str) -> bool:
    """A head has several names, and on its own machine loopback is one of them."""
    (host, port), (actual_host, actual_port) = endpoint(named), endpoint(actual)
    if port != actual_port:
        return False
    if host == actual_host:
        return True
    numbers = _numbers(host)
    return any(ipaddress.ip_address(each).is_loopback for each in numbers) or bool(numbers & _numbers(actual_host))


def _numbers(host: str) -> set[str]:
    try:
        return {str(found[4][0]) for found in socket.getaddrinfo(host, None)}
    except (OSError, UnicodeError):
        return set()
