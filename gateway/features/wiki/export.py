"""Handing the wiki back as files."""

from gateway.arguments.fields import Count, Cursor
from gateway.arguments.model import Arguments
from gateway.db.queries import Queries
from gateway.errors import Refusal
from gateway.operation import Call, Result
from gateway.paging import decode_cursor, encode_cursor

SQL = Queries(__file__)
_PAGES_PER_REPLY = 100


class Export(Arguments):
    cursor: Cursor | None = None


async def export(call: Call, _: None, arguments: Export) -> Result:
    began_at, after = call.entry.corpus_version, ""
    if arguments.cursor:
        began_at, after = decode_cursor("export", arguments.cursor, tuple[Count, str])
    rows = await call.db.all(SQL.files, after=after, limit=_PAGES_PER_REPLY)
    if await call.db.value(SQL.corpus_version) != began_at:
        raise Refusal("conflict", "The wiki changed during the export.", "Export it again.", reason="corpus_changed")
    cursor = encode_cursor("export", (began_at, rows[-1]["id"])) if len(rows) == _PAGES_PER_REPLY else None
    return {"pages": [dict(row) for row in rows], "next_cursor": cursor}
