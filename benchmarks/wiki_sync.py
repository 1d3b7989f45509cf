"""How a wiki's size bears on syncing and searching it: `python benchmarks/wiki_sync.py [sync] [search]`.

Each size gets an embedded database of its own. Needs Linux, for the database's CPU time.
Exits with 1 if a ratio misses its target.
"""

import argparse
import asyncio
import itertools
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import AsyncExitStack, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import asyncpg

from gateway.access.caller import Administrator, Requester
from gateway.catalog import OPERATIONS
from gateway.db.embedded import embedded_database
from gateway.runtime import ensure_first_tenant, open_pipeline
from gateway.settings import Settings

SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprtv" for vowel in "aiou"]
VOCABULARY = ["".join(parts) for parts in itertools.islice(itertools.product(SYLLABLES, repeat=3), 0, None, 3)]
ZIPF = list(itertools.accumulate(1 / rank for rank in range(1, len(VOCABULARY) + 1)))
RARE_WORD, RARE_PAGES = "zeppelin", 5
# Every row that is inserted, updated or deleted changes this.
FINGERPRINT = "select count(*), sum(xmin::text::bigint), sum(hashtext(ctid::text)) from {}"


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    """Of the command and the database together. Unlike wall time, it hardly depends on what else is running."""
    megabytes: float


@contextmanager
def generated_wiki(pages: int, words: int) -> Iterator[tuple[Path, str]]:
    """A home whose `pages` folder has Zipf-distributed text, and the URL of its migrated, empty database."""
    chance = random.Random(1)
    with tempfile.TemporaryDirectory(prefix="taskworld-bench-") as scratch:
        home = Path(scratch)
        for number in range(pages):
            lines = [" ".join(chance.choices(VOCABULARY, cum_weights=ZIPF, k=20)) for _ in range(words // 20)]
            lines.append(f"See [[Page {chance.randrange(pages)}]]. {RARE_WORD if number < RARE_PAGES else ''}")
            path = home / "pages" / "Client" / f"Client {number % 50}" / f"Page {number}.md"
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(f"---\naliases: [P{number}]\n---\n# Page {number}\n\n" + "\n\n".join(lines) + "\n")
        with embedded_database(home) as url:
            run(home, "wiki", "list")
            yield home, url


def database_cpu_seconds(home: Path) -> float:
    """Of the cluster's processes, living and ended."""
    postmaster = next(home.glob("*/*/postmaster.pid")).read_text().split()[0]
    ticks = 0
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            fields = (process / "stat").read_text().rpartition(")")[2].split()
            if postmaster in (process.name, fields[1]):
                ticks += sum(map(int, fields[11:15]))
    return ticks / os.sysconf("SC_CLK_TCK")


def run(home: Path, *arguments: str | Path) -> Cost:
    """What one `taskworld` command costs. Memory is the command's peak."""
    env = {name: value for name, value in os.environ.items() if not name.startswith("TASKWORLD_")}
    command = [sys.executable, "-m", "gateway", *map(str, arguments)]
    with tempfile.TemporaryFile("w+") as output:
        database_before, started = database_cpu_seconds(home), time.perf_counter()
        process = subprocess.Popen(command, env=env | {"TASKWORLD_HOME": str(home)}, stdout=output, stderr=output)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            output.seek(0)
            sys.exit(output.read())
    seconds, database = time.perf_counter() - started, database_cpu_seconds(home) - database_before
    return Cost(seconds, usage.ru_utime + usage.ru_stime + database, usage.ru_maxrss / 1024)


async def fingerprint(url: str) -> list[tuple[int, ...]]:
    connection = await asyncpg.connect(url)
    try:
        tables = ("tenant", "wiki_page", "wiki_version", "wiki_term")
        return [tuple(await connection.fetchrow(FINGERPRINT.format(table)) or ()) for table in tables]
    finally:
        await connection.close()


def within(label: str, ratio: float, target: float) -> bool:
    print(f"{label}: x{ratio:.2f} (target: at most x{target:g}) {'ok' if ratio <= target else 'MISSED'}")
    return ratio <= target


def measure_sync(small: int) -> bool:
    costs, untouched = [], True
    for pages in (small, 10 * small):
        with generated_wiki(pages, words=200) as (home, url):
            idle = run(home, "wiki", "list")
            first = run(home, "wiki", "sync", home / "pages")
            before = asyncio.run(fingerprint(url))
            again = run(home, "wiki", "sync", home / "pages")
            same = asyncio.run(fingerprint(url)) == before
        untouched &= same
        costs.append(Cost(first.seconds - idle.seconds, first.cpu_seconds - idle.cpu_seconds, first.megabytes))
        print(
            f"{pages:>7,} pages: start-up {idle.seconds:.1f} s, {idle.megabytes:.0f} MB; "
            f"first sync {first.seconds:.1f} s ({first.cpu_seconds:.1f} s of CPU), {first.megabytes:.0f} MB; "
            f"unchanged {again.seconds:.1f} s ({again.cpu_seconds:.1f} s of CPU), "
            f"{'no row written' if same else 'ROWS WRITTEN'}"
        )
    print(f"wall time, less start-up: x{costs[1].seconds / costs[0].seconds:.2f}")
    in_time = within("CPU time, less start-up", costs[1].cpu_seconds / costs[0].cpu_seconds, 15)
    return within("peak memory", costs[1].megabytes / costs[0].megabytes, 10) and in_time and untouched


async def search_milliseconds(homes: list[Path], query: str, rounds: int) -> list[float]:
    """Medians through the whole pipeline, so under row security. The wikis take turns, to share any noise."""
    async with AsyncExitStack() as stack:
        pipelines = [await stack.enter_async_context(open_pipeline(Settings.model_construct(home=it))) for it in homes]
        askers = [(it, Requester(Administrator((await ensure_first_tenant(it))[0].id))) for it in pipelines]
        samples: list[list[float]] = [[] for _ in homes]
        for _, (index, (pipeline, requester)) in itertools.product(range(rounds), enumerate(askers)):
            started = time.perf_counter()
            reply = await pipeline.run(requester, OPERATIONS["wiki/search"], {"query": query, "limit": RARE_PAGES})
            samples[index].append(1000 * (time.perf_counter() - started))
            if len(reply.body.get("results", ())) != RARE_PAGES:
                sys.exit(f"unexpected reply: {reply.body}")
    return [statistics.median(times) for times in samples]


def measure_search(small: int) -> bool:
    with generated_wiki(small, words=20) as (few, _), generated_wiki(10 * small, words=20) as (many, _):
        for home in (few, many):
            run(home, "wiki", "sync", home / "pages")
        rare = asyncio.run(search_milliseconds([few, many], RARE_WORD, 200))
        common = asyncio.run(search_milliseconds([few, many], "page", 11))
    for label, times in ((f"a word on {RARE_PAGES} pages", rare), ("a word on every page", common)):
        print(f"{label}: {times[0]:.1f} ms among {small:,} pages, {times[1]:.1f} ms among {10 * small:,}")
    return within("search for a rare word", rare[1] / rare[0], 1.5)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="sync|search", default=["sync", "search"])
    parser.add_argument("--scale", type=float, default=1, help="multiplies the numbers of pages")
    options = parser.parse_args()
    measures = {"sync": (measure_sync, 2_000), "search": (measure_search, 10_000)}
    if unknown := set(options.parts) - set(measures):
        parser.error(f"unknown part: {', '.join(unknown)}")
    met = [measure(int(pages * options.scale)) for name, (measure, pages) in measures.items() if name in options.parts]
    sys.exit(0 if all(met) else 1)
