"""The library, the command, the route and the batch route."""

import json
import subprocess
import sys

import pytest
from cryptography import x509

import hashroot
from hashroot.models.certificates import MAX_BATCH
from hashroot.pkix.reader import Kind, to_pem
from tests.validation.chains import NOW, ca, crl, entry, hosts, leaf, post_quantum

AT = "2030-01-01T00:00:00Z"


def pem(*parties):
    return "".join(party.certificate.pem for party in parties)


def batch(server, *requests, status=200):
    response = server.anonymous.post("/api/v1/verify/batch", json={"requests": requests})
    assert response.status_code == status, response.text
    return response.json()


@pytest.fixture(scope="module")
def long_chain():
    path = [ca("CN=top", key=post_quantum())]
    padding = [hosts(*(f"{number:060}.example.com" for number in range(24)))]
    for level in range(22):
        path.append(ca(f"CN=level {level}", path[-1], key=post_quantum(), plain=padding))
    path.append(leaf(path[-1], hosts("example.com"), key=post_quantum()))
    assert sum(len(party.certificate.der) for party in path) > 135_000
    return path[::-1]


@pytest.mark.parametrize("valid", [True, False])
def test_all_four_give_the_same_report(server, long_chain, tmp_path, valid):
    crls = [crl(each, *([] if valid else [entry(long_chain[0])])) for each in long_chain[1:]]
    texts = [to_pem(each.der, Kind.CRL) for each in crls]
    request = {"chain": pem(*long_chain), "trust": pem(long_chain[-1]), "crls": "".join(texts)}
    request |= {"at": AT, "hostname": "example.com", "purpose": "server"}
    options = ["--at", AT, "--hostname", "example.com", "--purpose", "server"]
    if not valid:
        request |= {"max_depth": 3, "policies": ["1.2.3"], "inhibit_any_policy": True}
        options += ["--max-depth", 3, "--policy", "1.2.3", "--inhibit-any-policy"]
        request |= {"permitted_names": ["example.com"], "excluded_names": ["example.com"]}
        options += ["--permit", "example.com", "--exclude", "example.com"]
    chain, trust, first, rest = (tmp_path / name for name in ("chain", "trust", "first", "rest"))
    chain.write_text(request["chain"])
    trust.write_text(request["trust"])
    first.write_bytes(crls[0].der)
    rest.write_text("".join(texts[1:]))

    report = hashroot.verify(**request)
    assert isinstance(report, hashroot.Report)
    assert (bool(report), len(report.links)) == (valid, 24)
    broken = {"revoked", "path_too_long", "no_valid_policy", "name_constraint_violation"}
    expected = set() if valid else broken
    assert {error.code for error in report.errors} == expected
    command = ("verify", chain, "--trust", trust, "--crl", first, "--crl", rest, *options)
    assert server.installation.json(*command, status=0 if valid else 1) == report.to_dict()
    assert server.verify(**request) == report.to_dict()
    assert batch(server, request) == {"results": [report.to_dict()]}


def test_a_batch_answers_each_request_by_itself(server, root):
    good = {"chain": pem(leaf(root)), "trust": pem(root), "at": AT}
    odd = [7, {**good, "chian": ""}, {**good, "chain": "nonsense"}, {**good, "crls": ""}]
    results = batch(server, good, *odd, {"chain": good["chain"]})["results"]
    assert [each.get("code", each.get("valid")) for each in results] == [
        *(True, "invalid_request", "invalid_request"),
        *("malformed_certificate", "malformed_crl", False),
    ]
    assert batch(server) == {"results": []}
    assert batch(server, *[{}] * (MAX_BATCH + 1), status=413)["code"] == "batch_too_large"


def test_a_batch_shares_a_bounded_amount_of_work(server):
    names = [f"{number}.example.com" for number in range(990)]
    limits = x509.NameConstraints(None, [x509.DNSName(each) for each in names])
    top = ca("CN=top", None, limits)
    costly = {"chain": pem(leaf(top, hosts(*names))), "trust": pem(top), "at": AT}
    results = batch(server, *[costly] * 20)["results"]
    assert results[0]["errors"][0]["code"] == "name_constraint_violation"
    assert results[-1]["code"] == "batch_too_costly"


def test_every_form_of_input_gives_the_same_report(root, issuer, tmp_path):
    target, file = leaf(issuer), tmp_path / "issuer.der"
    file.write_bytes(issuer.certificate.der)
    expected = hashroot.verify(pem(target, issuer), pem(root), at=AT)
    assert expected.valid
    for chain in (
        pem(target, issuer).encode(),
        bytearray(target.certificate.der + issuer.certificate.der),
        [pem(target), file],
        iter([target.certificate.der, pem(issuer)]),
    ):
        assert hashroot.verify(chain, [root.certificate.der], at=NOW) == expected


def test_input_that_cannot_be_read_is_named(root, tmp_path):
    file = tmp_path / "root.pem"
    file.write_text(pem(root))
    for arguments, complaint in (
        ({"chain": str(file)}, "chain: .*never taken as a file name"),
        ({"trust": [file, b"nonsense"]}, r"trust\[1\]: "),
        ({"trust": tmp_path / "absent"}, "cannot read .*absent"),
        ({"crls": file}, "root.pem: expected a CRL"),
        ({"crls": []}, "crls: .*empty"),
        ({"chain": pem(root) * 129}, "over the limit of 128"),
    ):
        with pytest.raises(hashroot.HashrootError, match=complaint):
            hashroot.verify(**{"chain": file, "trust": file, **arguments})
    with pytest.raises(TypeError, match="trust must be"):
        hashroot.verify(file, None)


def test_the_verifier_loads_late_and_brings_no_server_or_socket(root):
    code = """
import json, sys, hashroot
early = list(sys.modules)
sys.addaudithook(lambda event, _: event.startswith("socket.") and sys.exit(event))
text = sys.stdin.read()
assert hashroot.verify(text, text, at="2030-01-01")
print(json.dumps([early, list(sys.modules)]))
"""
    printed = subprocess.check_output([sys.executable, "-c", code], input=pem(root), text=True)
    early, late = json.loads(printed)
    assert "cryptography" not in early
    assert not {"sqlalchemy", "fastapi", "pydantic", "httpx"} & set(late)
