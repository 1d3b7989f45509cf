"""Named queries, kept in `.sql` files beside the code that runs them."""

from dataclasses import dataclass
from pathlib import Path

from aiosql.adapters.asyncpg import AsyncPGAdapter
from aiosql.query_loader import QueryLoader


@dataclass(frozen=True, slots=True)
class Query:
    sql: str
    parameters: tuple[str, ...]


class Queries:
    """The `-- name:` queries of the `.sql` file that has the same name as a module, as attributes."""

    def __init__(self, module_file: str) -> None:
        adapter = AsyncPGAdapter()  # type: ignore[no-untyped-call]
        loader = QueryLoader(adapter, None, mandatory_parameters=False)
        for datum in loader.load_query_data_from_file(Path(module_file).with_suffix(".sql"), encoding="utf-8"):
            setattr(self, datum.query_name, Query(datum.sql, tuple(adapter.var_sorted[datum.query_name])))

    def __getattr__(self, name: str) -> Query:
        raise AttributeError(f"no query is named {name}")
