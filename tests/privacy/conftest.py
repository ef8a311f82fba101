import pytest

from lab.screens.privacy.redaction import Redactor


@pytest.fixture(scope="session")
def redactor():
    return Redactor(b"a key for the tests")
