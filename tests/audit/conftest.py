from contextlib import nullcontext

import pytest

from rewardproof.audit.graders import choose
from rewardproof.audit.scorer import WORKER_ENV
from rewardproof.core.workers import Worker


@pytest.fixture(scope="module")
def one_host():
    """The audits of whole attempts load their graders in one interpreter. Each still calls a fork of its own."""
    with Worker(WORKER_ENV) as worker, pytest.MonkeyPatch.context() as patch:
        patch.setattr(choose, "Worker", lambda _: nullcontext(worker))
        yield
