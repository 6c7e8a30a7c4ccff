"""Showing the progress of a key whose tree takes long to build."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext, suppress
from typing import TYPE_CHECKING

from hashroot.cli import jobs
from hashroot.cli.connect import is_remote
from hashroot.cli.progress import share_progress
from hashroot.crypto import algorithms
from hashroot.crypto.stateful import StatefulAlgorithm
from hashroot.errors import HashrootError
from hashroot.models.interface import CaInterface
from hashroot.models.issuers import IssuerInfo, IssuerRequest
from hashroot.models.jobs import JobInfo
from hashroot.models.signing import SigningKeyInfo, SigningKeyRequest

if TYPE_CHECKING:
    from hashroot.signer.messages import KeySpec

_TAKES_SECONDS = 15
_TAKES_MINUTES = 20


def watch(spec: "KeySpec") -> AbstractContextManager[Callable[[int, int], None] | None]:
    """For a command on the CA's own machine, which hears from the signer itself."""
    if _tree_height(spec.algorithm) < _TAKES_SECONDS:
        return nullcontext()
    return share_progress(f"{spec.issuer} ({spec.algorithm})")


def create_issuer(ca: CaInterface, request: IssuerRequest) -> IssuerInfo:
    if _needs_job(request.algorithm, request.alt_algorithm):
        return IssuerInfo.model_validate(_result(ca, ca.submit_issuer(request)))
    return ca.create_issuer(request)


def create_signing_key(ca: CaInterface, request: SigningKeyRequest) -> SigningKeyInfo:
    if _needs_job(request.algorithm):
        return SigningKeyInfo.model_validate(_result(ca, ca.submit_signing_key(request)))
    return ca.create_signing_key(request)


def _needs_job(*names: str | None) -> bool:
    """A plain request tells nothing until its end, and a proxy would not wait for that."""
    return is_remote() and any(_tree_height(name) >= _TAKES_MINUTES for name in names if name)


def _tree_height(name: str) -> int:
    with suppress(HashrootError):  # the CA will say what is wrong with the name
        if isinstance(algorithm := algorithms.by_name(name), StatefulAlgorithm):
            return algorithm.tree_height
    return 0


def _result(ca: CaInterface, job: JobInfo) -> object:
    job = jobs.follow(ca, job)
    if job.status == "failed" and job.problem:
        raise job.problem.error()
    return job.result
