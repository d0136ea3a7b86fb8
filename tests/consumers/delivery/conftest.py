import pytest

from support.messages import Outbox


@pytest.fixture
def outbox(inline, site, cleanup):
    return Outbox(inline, site, cleanup)
