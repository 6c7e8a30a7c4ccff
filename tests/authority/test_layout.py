"""Hierarchy files: what is refused before a key is made, and what `init` makes of the rest."""

import re

import pytest

from hashroot.authority.layout import LaidOutIssuer, Layout, bootstrap
from hashroot.errors import BadInputError, ConflictError, RefusedError
from hashroot.identity.principals import machine
from tests.support import CHECKOUT
from tests.support.installation import PASSPHRASE, XMSS, laid_out

ROOT, WEB = laid_out("root", "ML-DSA-44"), laid_out("web", "ML-DSA-44", "root")
PROFILE = '[[profiles]]\nname = "devices"\nextended_key_usages = ["clientAuth"]\n'


def write(blank, issuers, more=""):
    file = blank.hierarchy_file(issuers)
    file.write_text(f"{file.read_text()}\n{more}")
    return file


def initialize(blank, layout, progress=lambda *_: None):
    secret = PASSPHRASE.encode()
    return bootstrap.initialize(blank.settings, machine("test"), secret, layout, "Test", progress)


@pytest.mark.parametrize(
    ("issuers", "more", "cause"),
    [
        ([ROOT, ROOT], "", "root is listed twice"),
        ([WEB], "", "web: its parent root is not listed"),
        ([WEB, ROOT], "", "web: it must come after its parent root"),
        ([ROOT | {"parents": ["root"]}], "", "root: it cannot be its own parent"),
        ([ROOT, WEB | {"parents": ["root", "root"]}], "", "web: root is listed twice"),
        ([ROOT, WEB | {"parent": "root"}], "", 'issuers.web.parent: write parents = ["NAME"]'),
        ([ROOT, WEB | {"validity": "soon"}], "", "issuers.web.validity: "),
        ([ROOT, {"algorithm": "Ed25519"}], "", "issuers.#2.name: Field required"),
        ([ROOT | {"name": "bundle"}], "", "bundle: this name is reserved"),
        ([ROOT | {"subject": "CN=A"}, WEB | {"subject": "CN=a"}], "", "root has the same subject"),
        ([laid_out("root", XMSS, crl_reserve=1024)], "", "root: crl_reserve must be below"),
        ([laid_out("root", XMSS, alt_algorithm=XMSS)], "", "root: only one of"),
        ([ROOT | {"permitted_names": ["10.0.0.0/33"]}], "", "root: "),
        ([], "issuers = [1]", "issuers.0: "),
        ([], '[issuers]\nname = "root"', "issuers: Input should be a valid list"),
        ([ROOT], '[defaults]\nfalcon = {issuer = "web"}', "defaults.falcon: the issuer web is not"),
        ([ROOT], '[defaults]\nfalcon = {issuer = "root"}', "roots sign no leaves"),
        ([ROOT, WEB], '[defaults]\nrsa = {issuer = "web"}', "'classical', 'ml-dsa'"),
        ([ROOT, WEB], '[defaults]\nml-kem = {issuer = "web"}', "not certified"),
        ([ROOT, WEB], '[defaults]\nfalcon = {issuer = "web", root = "web"}', "only to root"),
        ([ROOT, WEB], PROFILE + 'issuers = ["vpn"]', "profile devices: the issuer vpn is not"),
        ([ROOT, WEB], PROFILE + "acne = true", "profiles.devices.acne: is not a known field"),
        ([ROOT, WEB], PROFILE * 2, "devices is listed twice"),
    ],
)
def test_a_fault_is_named_with_its_place(blank, issuers, more, cause):
    file = write(blank, issuers, more)
    with pytest.raises(BadInputError) as refused:
        Layout.read(file)
    assert refused.value.detail.startswith(f"in {file}: ")
    assert cause in refused.value.detail


@pytest.mark.parametrize(
    ("root", "middle", "fits"),
    [
        ({"path_length": 1}, {}, False),
        ({"algorithm": XMSS}, {"algorithm": "Ed25519"}, False),
        ({"algorithm": XMSS, "path_length": 2}, {"algorithm": "Ed25519", "path_length": 1}, True),
    ],
)
def test_path_lengths_are_foreseen_as_the_ca_enforces_them(blank, root, middle, fits):
    issuers = [ROOT | root, WEB | middle, laid_out("team", "ML-DSA-44", "web")]
    if fits:
        initialize(blank, Layout(issuers=issuers))
        return
    with pytest.raises(ValueError, match="team: no CA may be below web"):
        Layout(issuers=issuers)
    unchecked = Layout.model_construct(issuers=[LaidOutIssuer(**each) for each in issuers])
    with pytest.raises(RefusedError, match="path length of web"):
        initialize(blank, unchecked)


@pytest.mark.slow
def test_the_documented_file_routes_leaves_and_defines_a_profile(blank, tmp_path):
    example = re.search(r"```toml\n(.*?)```", (CHECKOUT / "docs/presets.md").read_text(), re.DOTALL)
    more = 'slh-dsa = { issuer = "devices" }\n\n[[profiles]]'
    file = write(blank, [], example[1].replace("[[profiles]]", more))
    assert "--no-tls" in blank.run("init", "--hierarchy", file).stderr
    issued = blank.json("issue", "a.devices.example.test", "--profile", "sensor", "--out", tmp_path)
    assert issued["issuer"] == "devices"
    with blank.authority() as opened:
        routes = {name: each.defaults for name, each in opened.hierarchy().profiles.items()}
    assert {each["classical"].issuer for each in routes.values()} == {"devices"}
    assert {name for name in routes if "slh-dsa" in routes[name]} == {"ipsec", "code-signing"}


def test_an_interrupted_init_is_not_finished_as_another_hierarchy(blank):
    def interrupt(issuer, done, _total):
        if issuer.name == "web" and done:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        initialize(blank, Layout(issuers=[ROOT, WEB]), interrupt)
    for other in (
        [ROOT],
        [ROOT, WEB | {"algorithm": "ML-DSA-65"}],
        [ROOT, WEB | {"alt_algorithm": "Ed25519"}],
        [ROOT, WEB | {"parents": []}],
        [ROOT, WEB | {"permitted_names": ["example.com"]}],
    ):
        with pytest.raises(ConflictError, match="interrupted `init` made web"):
            initialize(blank, Layout(issuers=other))
    initialize(blank, Layout(issuers=[ROOT, WEB, laid_out("vpn", "Ed25519", "root")]))
