"""Browsing and searching the wiki, and reading a page with its history."""

import asyncio

from starlette.responses import Response
from starlette.routing import Route

from gateway.doors.console.visit import Console, Visit

_RESULTS = 20
_VERSIONS = 20


def routes(console: Console) -> list[Route]:
    return [console.page("/wiki", pages), console.page("/wiki/", pages), console.page("/wiki/{id:path}", page)]


async def pages(visit: Visit) -> Response:
    if "query" in (asked := visit.query("query", "cursor")):
        found = await visit.ask("wiki/search", **asked, limit=_RESULTS)
        return visit.page("wiki.html", asked=asked, pages=found["results"], cursor=found["next_cursor"])
    asked = visit.query("under", "cursor")
    found = await visit.ask("wiki/list", **asked)
    return visit.page("wiki.html", asked=asked, pages=found["pages"], cursor=found["next_cursor"])


async def page(visit: Visit) -> Response:
    shown = await visit.ask("wiki/show", **visit.path)
    history = await visit.ask("wiki/history", id=shown["id"], limit=_VERSIONS, **visit.query("cursor"))
    since = visit.query("since").get("since")
    before = await visit.ask("wiki/show", id=f"{shown['id']}@{since}") if since else None
    # Rendering and comparing a long page would hold up other requests.
    return await asyncio.to_thread(visit.page, "wiki_page.html", shown=shown, history=history, before=before)
