"""Spin searches each model as it stands, then without each safeguard and each assumption.

MODEL_CAPACITY sets how many indexes the key has. Each one more costs about seven times the states.
"""

import os
import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

from tests.support import tool

MODEL = Path(__file__).with_name("stateful_key.pml")
NODES = MODEL.with_name("several_nodes.pml")
CAPACITY = int(os.environ.get("MODEL_CAPACITY", "2"))


@dataclass(frozen=True)
class Search:
    report: str

    @property
    def found_reuse(self) -> bool:
        return bool(re.search(r"assertion violated \W*signed_indexes", self.report))

    @property
    def is_complete_and_clean(self) -> bool:
        """Spin also reports no errors when it runs out of depth or memory."""
        cut_short = re.search("too small|not completed|out of memory|MEMLIM", self.report)
        return "Full statespace search" in self.report and (
            "errors: 0\n" in self.report and not cut_short
        )

    @property
    def unreached(self) -> set[str]:
        return set(re.findall(r'\.pml:\d+, state \d+, "(.*)"', self.report))


def search(
    folder: Path, switches: str = "", *, depth: int = 2_000_000, model: Path = MODEL
) -> Search:
    def run(*command: str | Path) -> str:
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    shutil.copy(model, folder)
    size = [] if "CAPACITY" in switches else [f"CAPACITY={CAPACITY}"]
    defines = [f"-D{switch}" for switch in (*size, *switches.split())]
    run(tool("spin/usr/bin/spin"), *defines, "-a", model.name)
    run(
        "cc",
        "-w",
        *(["-O1"] if model is NODES else []),
        "-DSAFETY",
        "-DNOREDUCE",
        "-DMEMLIM=2048",
        "-o",
        "pan",
        "pan.c",
    )
    return Search(run(folder / "pan", f"-m{depth}", "-w22"))


def test_no_index_signs_twice(tmp_path: Path) -> None:
    result = search(tmp_path)
    assert result.is_complete_and_clean, result.report
    assert result.unreached == {"-end-"}, "a step or a fault can never happen"


def test_a_search_that_is_cut_short_proves_nothing(tmp_path: Path) -> None:
    assert not search(tmp_path, depth=5).is_complete_and_clean


def test_a_lone_signer_that_never_stops_survives_both_records_going_back(tmp_path: Path) -> None:
    result = search(tmp_path, "LONE_SIGNER")
    assert result.is_complete_and_clean, result.report


def test_memory_is_redundant_while_the_records_go_back_one_at_a_time(tmp_path: Path) -> None:
    result = search(tmp_path, "MEMORY=0")
    assert result.is_complete_and_clean, result.report


@pytest.mark.parametrize(
    "switches",
    [
        "LOCK=0",
        "WITNESS_COMPARISON=0",
        "WITNESS_BEFORE_SIGNING=0",
        "COMMIT_BEFORE_SIGNING=0",
        "CONDITIONAL_COMMIT=0",
        "MEMORY=0 LONE_SIGNER",
        "FREEZE_ON_MISSING_WITNESS=0",
        "FREEZE_ON_RESTORE=0",
        "PACING=0",
        "RECOVERY_TO_CEILING=0",
    ],
)
def test_an_index_signs_twice_without_a_safeguard(tmp_path: Path, switches: str) -> None:
    result = search(tmp_path, switches)
    assert result.found_reuse, result.report


@pytest.mark.parametrize(
    "limit", ["BOTH_GO_BACK", "SNAPSHOT_RESUMED", "WRONG_CLOCK", "STALE_WITNESS_TRUSTED"]
)
def test_an_index_signs_twice_without_an_assumption(tmp_path: Path, limit: str) -> None:
    result = search(tmp_path, limit)
    assert result.found_reuse, result.report


@pytest.mark.slow
@pytest.mark.parametrize(
    "switches",
    ["SHARED=0", "RESTORES=0", "FAILOVERS=0", "CAPACITY=1 RECOVERIES=0"],
    ids=["one home", "failovers", "etcd restored", "failovers and etcd restored"],
)
def test_two_nodes_reuse_no_index_and_freeze_only_with_cause(tmp_path: Path, switches: str) -> None:
    result = search(tmp_path, switches, model=NODES)
    assert result.is_complete_and_clean, result.report
    assert not [step for step in result.unreached if "signed_indexes" in step]


@pytest.mark.parametrize(
    "switches",
    [
        "RESTORES=0 CONDITIONAL_SWAP=0",
        "CAPACITY=1 RECOVERIES=0 BOTH_GO_BACK",
        "SHARED=0 ONE_HOME=0",
        "SHARED=0 SAME_WITNESS=0",
        "SHARED=0 STOP_ON_THIS_TIMELINE=0",
        "SHARED=0 OLD_HOME_RETURNS",
    ],
)
def test_two_nodes_reuse_an_index_without(tmp_path: Path, switches: str) -> None:
    result = search(tmp_path, f"{switches} ONLY_REUSE", model=NODES)
    assert result.found_reuse, result.report


def test_a_race_freezes_the_key_unless_the_database_is_read_again(tmp_path: Path) -> None:
    result = search(tmp_path, "RESTORES=0 FAILOVERS=0 SECOND_READ=0", model=NODES)
    assert "assertion violated went_back" in result.report
