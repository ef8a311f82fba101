import pytest

from lab.privacy.redaction import Redactor


@pytest.fixture(scope="session")
def redactor():
    return Redactor(b"a key for the tests")
