import pytest


@pytest.fixture
async def olga(firm):
    """An operator who holds no client."""
    return await firm.user("olga", roles=["operator"])
