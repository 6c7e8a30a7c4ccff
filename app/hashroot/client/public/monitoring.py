"""The public client: the CA's health and its audit trail."""

from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Literal

from hashroot.client import rest
from hashroot.client.public.arguments import as_time, build
from hashroot.client.public.results import TrailVerdict, all_pages
from hashroot.errors import BadInputError
from hashroot.models.archives import ArchiveInfo
from hashroot.models.audit import AuditEntry, AuditFilter, AuditQuery, Checkpoint, TrailCheck
from hashroot.models.health import Concern, DismissRequest
from hashroot.models.nodes import NodeInfo
from hashroot.models.overview import Overview
from hashroot.text import decode_text

SavedCheckpoint = Checkpoint | str | bytes


class MonitoringMethods:
    """The methods of `hashroot.Client` that show how the CA stands and what was done to it."""

    _api: rest.Client

    def check_alive(self) -> None:
        """Raise `UnavailableError` unless the server answers."""
        self._api.check_alive()

    def check_ready(self) -> None:
        """Raise `UnavailableError`, with every cause, unless the server can work."""
        self._api.check_ready()

    def metrics(self) -> str:
        """The server's metrics, in Prometheus's text format."""
        return self._api.metrics()

    def overview(self) -> Overview:
        """What needs attention, and counts of certificates."""
        return self._api.overview()

    def concerns(self) -> list[Concern]:
        """Everything that needs attention, the gravest first. Some may have a `dismissal`."""
        return self._api.concerns().items

    def dismiss_concern(self, concern_id: str, *, reason: str = "") -> Concern:
        """Set a concern aside until it grows graver, or ends and comes back."""
        return self._api.dismiss_concern(concern_id, build(DismissRequest, reason=reason))

    def reopen_concern(self, concern_id: str) -> None:
        """Undo a dismissal."""
        self._api.reopen_concern(concern_id)

    def nodes(self) -> list[NodeInfo]:
        """The machines that run the CA, and what each can sign."""
        return self._api.nodes().items

    def remove_node(self, node_id: str) -> None:
        """Drop a machine that is gone from the list."""
        self._api.remove_node(node_id)

    def audit_entries(
        self,
        *,
        actor: str | None = None,
        action: str | None = None,
        target: str | None = None,
        since: datetime | str | None = None,
    ) -> Iterator[AuditEntry]:
        """Every entry that matches, newest first. `action` may be a prefix, like "key."."""
        query = build(AuditQuery, actor=actor, action=action, target=target, since=as_time(since))
        yield from all_pages(
            lambda limit, cursor: self._api.audit_entries(
                query.model_copy(update={"limit": limit, "cursor": cursor})
            )
        )

    def export_audit(
        self,
        *,
        form: Literal["jsonl", "csv"] = "jsonl",
        actor: str | None = None,
        action: str | None = None,
        target: str | None = None,
        since: datetime | str | None = None,
    ) -> Iterator[bytes]:
        """All that match, oldest first, in chunks as they arrive. A cut transfer raises."""
        wanted = build(AuditFilter, actor=actor, action=action, target=target, since=as_time(since))
        return self._api.export_audit(form, wanted)

    def archives(self, *, kind: Literal["leaves", "audit"] | None = None) -> Iterator[ArchiveInfo]:
        """The files to which retention has moved records, newest first."""
        yield from all_pages(lambda limit, cursor: self._api.archives(kind, limit, cursor))

    def audit_checkpoint(self) -> Checkpoint:
        """A signed statement of the trail so far. Keep its `model_dump_json()` outside the CA."""
        return self._api.audit_checkpoint()

    def verify_audit(
        self, *, checkpoints: SavedCheckpoint | Iterable[SavedCheckpoint] = ()
    ) -> TrailVerdict:
        """Look for edited, removed or reordered entries. A checkpoint may be given as its JSON."""
        if isinstance(checkpoints, SavedCheckpoint):
            checkpoints = [checkpoints]
        request = build(TrailCheck, checkpoints=list(map(_read_checkpoint, checkpoints)))
        return TrailVerdict(**dict(self._api.verify_audit(request)))


def _read_checkpoint(saved: SavedCheckpoint) -> Checkpoint:
    if isinstance(saved, Checkpoint):
        return saved
    try:
        return Checkpoint.model_validate_json(
            decode_text(saved) if isinstance(saved, bytes) else saved
        )
    except ValueError:
        raise BadInputError("bad_checkpoint", "this is not the JSON of a checkpoint") from None
