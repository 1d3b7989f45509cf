import pytest

from tests.oauth.outside import OutsideIssuer, documents, write_certificate
from tests.support.browser import browser, page  # noqa: F401


@pytest.fixture(scope="session")
def certificate(tmp_path_factory):
    return write_certificate(tmp_path_factory.mktemp("tls") / "loopback.pem")


@pytest.fixture
def issuer():
    with documents() as server:
        yield OutsideIssuer(server)
