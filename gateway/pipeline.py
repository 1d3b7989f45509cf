"""The one path that every request takes, from any door:

parse → begin, set the tenant → lock the target, authorise → replay or handle → append to the walk → commit → answer
"""

import time
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import partial
from typing import Any

import structlog
from cachetools import TTLCache
from opentelemetry.trace import Tracer

from gateway.access.admission import Admission, admit
from gateway.access.caller import Caller, Requester
from gateway.access.policy.rules import Policy
from gateway.access.tokens import Tokens
from gateway.arguments.model import Arguments
from gateway.arguments.parse import parse
from gateway.catalog import FEATURES
from gateway.db.database import Database
from gateway.db.transaction import Transaction
from gateway.errors import Refusal, SetupError
from gateway.load.gate import Gate
from gateway.load.turns import Turn
from gateway.operation import AnyOperation, Call, Result
from gateway.settings import Settings
from gateway.telemetry.metrics import count_request
from gateway.telemetry.traces import end_span, start_span, traceparent_of
from gateway.times import timestamp
from gateway.walk.append import append, rejoin_walk
from gateway.walk.entry import Entry, new_receipt
from gateway.walk.replay import ReplayKey

log = structlog.get_logger(__name__)
# Whoever is refused for these reasons retries without end, and must not fill the disk: one entry a minute will do.
_REPEATED_ENTRY_SECONDS = 60
_SHED = ("principal_rate", "tenant_rate", "overloaded", "queued_too_long")


@dataclass(frozen=True, slots=True)
class Reply:
    body: Result
    """The result, or `{"error": ...}`. Either way it has `receipt` and `now`."""
    refusal: Refusal | None = None
    caller: Caller | None = None
    """Set when the request succeeded."""


@dataclass(frozen=True)
class Pipeline:
    settings: Settings
    policy: Policy
    database: Database
    tokens: Tokens
    gate: Gate
    tracer: Tracer | None = None
    _repeats: TTLCache[Hashable, bool] = field(default_factory=lambda: TTLCache(10_000, _REPEATED_ENTRY_SECONDS))

    async def run(
        self, requester: Requester, operation: AnyOperation, given: Mapping[str, Any], refusal: Refusal | None = None
    ) -> Reply:
        name = operation.logged_as or operation.name
        new_entry = partial(
            Entry, operation=name, kind=operation.kind, policy_version=self.policy.version, arguments=given
        )
        entry = new_entry()
        span = start_span(self.tracer, name, requester.traceparent) if self.tracer else None
        if span:
            requester = replace(requester, traceparent=traceparent_of(span) or requester.traceparent)
        with Turn() as turn:
            try:
                self.gate.count(requester.proof)
                await self.gate.queue(turn, requester.proof, given)
                if refusal:
                    raise refusal
                try:
                    reply = await self._carry_out(requester, operation, parse(operation.model, given), entry)
                except Refusal as first:
                    if first.reason != "schema_changed":
                        raise
                    entry = new_entry()
                    reply = await self._carry_out(requester, operation, parse(operation.model, given), entry)
            except Exception as error:
                reply = await self._record_refusal(requester, entry, _as_refusal(error, entry))
        if self.settings.metrics_token:
            count_request(name, reply.refusal.code if reply.refusal else "ok", time.perf_counter() - entry.started)
        if span:
            end_span(span, reply.body["receipt"], reply.refusal)
        return reply

    async def refuse(self, requester: Requester, operation: AnyOperation, refusal: Refusal) -> Reply:
        """Log and answer a request that its door could not turn into a call."""
        return await self.run(requester, operation, {}, refusal)

    async def check(self, requester: Requester, *, new_request: bool = True) -> Caller:
        """Admit a requester who asks for nothing, and so leaves no entry. Raises a Refusal."""
        if new_request:
            self.gate.count(requester.proof)
        with Turn() as turn:
            await self.gate.queue(turn, requester.proof, {})
            async with self.database.request(requester.proof.tenant_id) as db:
                admission = await self._admit(db, requester)
        if admission.lapse:
            raise admission.lapse
        return admission.caller

    async def _carry_out(
        self, requester: Requester, operation: AnyOperation, arguments: Arguments, entry: Entry
    ) -> Reply:
        async with self.database.request(requester.proof.tenant_id, operation.seconds) as db:
            admission = await self._admit(db, requester)
            if admission.lapse:
                raise admission.lapse
            caller = admission.caller
            entry.scope, entry.corpus_version = caller.authority.granted, admission.corpus_version
            call = Call(db, caller, admission.now, entry, self.policy, self.settings, self.tokens, FEATURES)

            found = await operation.target.lock(call, arguments)
            _require_action(caller, operation)
            target = operation.target.authorise(call, found)

            result = await _replay_or_handle(call, operation, target, arguments)
            at = await append(db, caller.author, entry)
        return Reply({**result, "receipt": str(entry.receipt), "now": timestamp(at)}, caller=caller)

    async def _record_refusal(self, requester: Requester, entry: Entry, refusal: Refusal) -> Reply:
        """The request's transaction has rolled back, so its entry gets one of its own."""
        request_id = str(entry.receipt)
        if refusal.reason == "commit_unknown":
            entry.receipt = new_receipt()  # The first entry may be there after all.
        at = None
        try:
            shed_again = refusal.reason in _SHED and self._is_repeat(requester, refusal)
            if refusal.reason not in ("database_unreachable", "schema_too_new") and not shed_again:
                refusal, at = await self._append_refusal(requester, entry, refusal)
        except Refusal as second:
            refusal = second if second.code == "unauthenticated" else refusal
        except Exception:
            log.exception("refusal could not be logged", operation=entry.operation, request_id=request_id)
        body: Result = {"error": refusal.as_json()}
        if at is not None:
            return Reply({**body, "receipt": str(entry.receipt), "now": timestamp(at)}, refusal)
        log.warning(
            "request refused without an audit entry",
            request_id=request_id,
            operation=entry.operation,
            outcome=refusal.code,
            reason=refusal.reason,
            cause=refusal.__cause__ and repr(refusal.__cause__),
        )
        return Reply({**body, "receipt": None, "request_id": request_id, "now": timestamp(datetime.now(UTC))}, refusal)

    async def _append_refusal(
        self, requester: Requester, entry: Entry, refusal: Refusal
    ) -> tuple[Refusal, datetime | None]:
        async with self.database.request(requester.proof.tenant_id) as db:
            admission = await self._admit(db, requester)
            if admission.lapse and entry.walk_seq is None:
                refusal = admission.lapse
                if self._is_repeat(requester, refusal):
                    return refusal, None
            entry.corpus_version = admission.corpus_version
            entry.mark_refused(refusal)
            if entry.walk_seq is not None:
                await rejoin_walk(db, entry)
            at = await append(db, admission.caller.author, entry)
        return refusal, at

    async def _admit(self, db: Transaction, requester: Requester) -> Admission:
        admission = await admit(db, requester, self.policy)
        self.gate.learn(requester.proof, None if admission.lapse else admission.caller)
        return admission

    def _is_repeat(self, requester: Requester, refusal: Refusal) -> bool:
        if (key := (requester.proof, refusal.reason)) in self._repeats:
            return True
        self._repeats[key] = True
        return False


def _require_action(caller: Caller, operation: AnyOperation) -> None:
    caller.require(operation.action)
    if operation.in_person and not caller.in_person:
        raise Refusal(
            "forbidden",
            "Only a person can do this, and a token may be held by a model.",
            "Use the console, or run the command beside the database with TASKWORLD_URL and TASKWORLD_TOKEN unset.",
            reason="not_in_person",
        )


async def _replay_or_handle(call: Call, operation: AnyOperation, target: Any, arguments: Arguments) -> Result:
    key = getattr(arguments, "idempotency_key", None)
    if not key or (operation.may_replay and not operation.may_replay(arguments)):
        return await operation.handler(call, target, arguments)

    # Without defaults, a record still matches after a release adds an optional argument.
    unkeyed = {"idempotency_key", *operation.target.arguments.model_fields}
    sent = arguments.model_dump(mode="json", exclude=unkeyed, exclude_defaults=True)
    replay = ReplayKey.of(call.caller.principal_id, operation.name, operation.target.identify(target), key, sent)
    if (first := await replay.reserve(call.db)) is not None:
        call.entry.replayed, call.entry.kind = True, "replayed"
        return {**(await operation.on_replay(call, first) if operation.on_replay else first), "replayed": True}
    result = await operation.handler(call, target, arguments)
    kept = {name: value for name, value in result.items() if name not in operation.unkept}
    await replay.keep(call.db, call.entry.task_ref, kept)
    return {**result, "replayed": False}


def _as_refusal(error: Exception, entry: Entry) -> Refusal:
    if isinstance(error, Refusal):
        return error
    if isinstance(error, SetupError):
        return Refusal("unavailable", str(error), "An administrator has to mend this.", reason="setup")
    log.exception("request failed", operation=entry.operation, request_id=str(entry.receipt))
    return Refusal(
        "unavailable",
        "The gateway failed on this request. Nothing was changed.",
        "Retry once. If it fails again, tell the person, quoting the receipt.",
        reason="internal_error",
    )
