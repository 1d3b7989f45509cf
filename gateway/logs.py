"""The process log: readable on a terminal, JSON lines otherwise. The audit log is in `walk`."""

import logging
import sys

import structlog
from structlog.typing import EventDict, Processor, WrappedLogger

from gateway.masking import mask_secrets
from gateway.terminal import printable


def configure_logging(level: str) -> None:
    shared: list[Processor] = [
        structlog.stdlib.add_log_level,
        structlog.processors.TimeStamper(fmt="iso", utc=True),
        structlog.processors.format_exc_info,
    ]
    renderers: list[Processor] = [structlog.processors.JSONRenderer()]
    if sys.stderr.isatty():
        renderers = [_defuse, structlog.dev.ConsoleRenderer(exception_formatter=structlog.dev.plain_traceback)]
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(
        structlog.stdlib.ProcessorFormatter(
            foreign_pre_chain=shared,
            processors=[structlog.stdlib.ProcessorFormatter.remove_processors_meta, _mask, *renderers],
        )
    )
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.getLogger("gateway").setLevel(level.upper())
    structlog.configure(
        processors=[structlog.stdlib.filter_by_level, *shared, structlog.stdlib.ProcessorFormatter.wrap_for_formatter],
        logger_factory=structlog.stdlib.LoggerFactory(),
        cache_logger_on_first_use=True,
    )


def _mask(_logger: WrappedLogger, _method: str, event: EventDict) -> EventDict:
    return {name: mask_secrets(value) if isinstance(value, str) else value for name, value in event.items()}


def _defuse(_logger: WrappedLogger, _method: str, event: EventDict) -> EventDict:
    return {
        name: printable(value, multiline=name == "exception") if isinstance(value, str) else value
        for name, value in event.items()
    }
