"""Fixtures of the OAR rig, beside those of the system tests."""

import contextlib

import pytest

from harness.batch import BatchSite
from harness.oar import Oar
from system.conftest import *  # noqa: F401, F403


@pytest.fixture(autouse=True)
def no_process_outlives_the_test():
    """The servers' children must live. `oar` ends the user's processes."""


@pytest.fixture(scope="session")
def servers():
    return Oar()


@pytest.fixture
def oar(prefix, users_prefix, servers):
    """A user on the login host. See harness/batch.py."""
    with contextlib.closing(BatchSite(prefix, users_prefix, servers)) as site:
        yield site
