"""The one way to a leaf certificate, for a batch of any size: `prepare`, then `complete`."""

from hashroot.authority.issuance.completing import complete, issue
from hashroot.authority.issuance.drafting import draft_in_haste, prepare, preview
from hashroot.authority.issuance.order import CHANGED, IN_PROGRESS, Draft, Order, Outcome

__all__ = [
    "CHANGED",
    "IN_PROGRESS",
    "Draft",
    "Order",
    "Outcome",
    "complete",
    "draft_in_haste",
    "issue",
    "prepare",
    "preview",
]
