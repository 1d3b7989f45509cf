import pytest

from tests.support.database import new_database
from tests.support.installation import installed


@pytest.fixture
async def own(cluster_url, tmp_path):
    """An installation whose schema the test may change. It has no gateway yet."""
    async with installed(await new_database(cluster_url), tmp_path) as installation:
        yield installation
