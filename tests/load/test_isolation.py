"""What one tenant stores cannot hold up the others."""

import asyncpg
import pytest

from gateway.masking import mask_secrets
from gateway.walk.seal import seal_all, seal_tenant
from tests.support.database import new_database
from tests.support.installation import installed


def test_a_word_that_only_starts_like_a_token_is_kept_and_a_token_of_any_length_is_masked():
    word = "eyJ" * 700_000
    assert mask_secrets(f"{word} and {word}.eyJzdWIiOiJkYW5hIn0.c2ln.") == f"{word} and [token]."


async def test_a_log_that_cannot_be_sealed_does_not_stop_the_sealing_of_others(cluster_url, tmp_path):
    async with installed(await new_database(cluster_url), tmp_path) as installation:
        firms = [await installation.new_firm() for _ in range(2)]
        for damaged, sound in (firms, firms[::-1]):
            await seal_tenant(installation.pipeline.database, damaged.id)
            await damaged.sql(
                "insert into log_unsealed select tenant_id, at, receipt from log_entry where tenant_id = $1"
            )
            await sound.admin("client/list")
            with pytest.raises(asyncpg.UniqueViolationError):
                await seal_all(installation.pipeline.database)
            assert not await sound.sql("select from log_unsealed where tenant_id = $1")
            await damaged.sql("delete from log_unsealed where tenant_id = $1")
