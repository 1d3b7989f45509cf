import pytest

from tests.catalog.world import new_world


@pytest.fixture
async def world(firm, tmp_path):
    return await new_world(firm, tmp_path)
