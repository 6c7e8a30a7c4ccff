import os
import re
import subprocess
import sys

import pytest

from bench.paper import studies
from bench.paper.__main__ import TIMES_MARK
from tests.support import CHECKOUT

PAGE = (CHECKOUT / "docs/studies.md").read_text()


def paper(*arguments, **environment):
    return subprocess.run(
        [sys.executable, "-m", "bench.paper", *arguments],
        cwd=CHECKOUT,
        env=os.environ | environment,
        capture_output=True,
        text=True,
        check=False,
    )


def rows(text, title):
    section = text.partition(f"## {title}\n")[2].partition("\n## ")[0]
    lines = [line for line in section.splitlines() if re.match(r"\| [A-Z]\S*-", line)]
    return [[cell.strip() for cell in line.strip("|").split("|")] for line in lines]


def der_sizes(text):
    return [int(size) for row in rows(text, "First study: sizes") for size in row[5].split("/")]


@pytest.mark.slow
def test_the_chains_are_issued_and_agree_with_the_study_and_the_docs(tmp_path):
    page, database = tmp_path / "studies.md", tmp_path / "real.db"
    page.write_text(PAGE)
    run = paper("--rounds", "1", "--update", page, HASHROOT_DATABASE_URL=f"sqlite:///{database}")
    assert run.returncode == 0, run.stderr
    assert not database.exists()

    sizes = rows(run.stdout, "First study: sizes")
    assert len(sizes) == 15
    for row, (chain, published) in zip(sizes, studies.SIZES.items(), strict=True):
        assert tuple(row[:2]) == chain[:2]
        ours = [float(cell.split()[0]) for cell in row[2:5]]
        assert ours == pytest.approx(published, abs=0.3)
    # Falcon's signatures vary in length.
    assert der_sizes(run.stdout) == pytest.approx(der_sizes(PAGE), abs=25)
    assert len(rows(run.stdout, "First study: times")) == 6 + 15
    assert "(1.9)" in rows(run.stdout, "Third study: verification")[0][1]

    head, _, times = page.read_text().partition(TIMES_MARK)
    assert head == PAGE.partition(TIMES_MARK)[0]
    assert "medians of 1," in times
    assert run.stdout.endswith(times)


def test_a_page_without_the_mark_is_left_alone(tmp_path):
    page = tmp_path / "notes.md"
    page.write_text("mine")
    run = paper("--update", page)
    assert (run.returncode, page.read_text()) == (2, "mine")
    assert "lacks the line" in run.stderr
