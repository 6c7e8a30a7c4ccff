"""One target under Atheris: `python -m tests.fuzz TARGET CORPUS [LIBFUZZER OPTION...]`."""

import sys
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["hashroot"], enable_loader_override=False):
    from tests.fuzz.samples import SAMPLES
    from tests.fuzz.targets import TARGETS

name, corpus = sys.argv[1], Path(sys.argv[2])
corpus.mkdir(parents=True, exist_ok=True)
for number, sample in enumerate(SAMPLES[name]()):
    (corpus / f"sample-{number}").write_bytes(sample)
atheris.Setup([sys.argv[0], *sys.argv[2:]], TARGETS[name])
atheris.Fuzz()
