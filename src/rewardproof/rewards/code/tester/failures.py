"""Say why a test failed, without giving its expected value away."""

from rewardproof.sandbox.channel.remote import Remote, raised_by_candidate


class FailedError(Exception):
    """A failure whose message holds nothing of the tests' but names."""


def reason_for(error: BaseException, candidate: Remote) -> str:
    if isinstance(error, FailedError):
        return str(error)[:500]
    if isinstance(error, MemoryError):
        candidate.exceeded = "output"
    if candidate.lost:
        return candidate.lost
    if description := raised_by_candidate(error):
        return f"it raised {description}"
    if isinstance(error, ImportError) and candidate.mirrors.missing:
        return f"the code does not define '{candidate.mirrors.missing}'"
    is_plain = type(error) is AssertionError or type(error).__name__ == "Failed"
    return "wrong result" if is_plain else f"wrong result ({type(error).__name__[:100]})"
