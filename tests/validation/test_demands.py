"""What is checked only when the caller asks: names, purpose and quantum safety."""

from ipaddress import ip_address

import pytest
from cryptography import x509
from cryptography.x509.oid import ExtendedKeyUsageOID as Eku

from hashroot.errors import BadInputError
from tests.validation.chains import NOW, ca, check, errors, hosts, issue, leaf, post_quantum, usage

WRONG_PURPOSE = [("wrong_purpose", 0)]


def allowing(*purposes):
    return x509.ExtendedKeyUsage(purposes)


@pytest.mark.parametrize(
    ("listed", "hostname", "matches"),
    [
        ("Example.com", "eXample.COM.", True),
        ("example.com", "a.example.com", False),
        ("_a.example.com", "_a.example.com", True),
        ("*.example.com", "a.example.com", True),
        ("*.example.com", "example.com", False),
        ("*.example.com", "a.b.example.com", False),
        ("a*.example.com", "ab.example.com", False),
        ("*.com", "example.com", False),
        ("xn--bcher-kva.example", "Bücher.example", True),
        ("strasse.example", "straße.example", False),
        ("10.0.0.1", "10.0.0.1", False),
        (ip_address("10.0.0.1"), "10.0.0.1", True),
        (ip_address("10.0.0.1"), "10.0.0.2", False),
        (ip_address("2001:db8::1"), "[2001:DB8:0::1]", True),
    ],
)
def test_host_names(root, listed, hostname, matches):
    kind = x509.DNSName if isinstance(listed, str) else x509.IPAddress
    target = leaf(root, x509.SubjectAlternativeName([kind(listed)]))
    assert errors(target, root) == []
    assert errors(target, root, hostname=hostname) == (
        [] if matches else [("hostname_mismatch", 0)]
    )


def test_a_common_name_is_no_host_name(root):
    target = issue("CN=example.com", root)
    assert errors(target, root, hostname="example.com") == [("hostname_mismatch", 0)]


@pytest.mark.parametrize(
    "hostname",
    ["", "a..b", "*.example.com", "https://a", "a:443", "10.0.1", "fe80::1%lo", "a b", "\ud800"],
    ids=ascii,
)
def test_an_unusable_host_name_is_bad_input(root, hostname):
    with pytest.raises(BadInputError, match="not a host name"):
        check([root], [root], hostname=hostname)


@pytest.mark.parametrize(
    ("purpose", "oid"),
    [
        ("server", Eku.SERVER_AUTH),
        ("serverAuth", Eku.SERVER_AUTH),
        ("id-kp-clientAuth", Eku.CLIENT_AUTH),
        ("client", Eku.CLIENT_AUTH),
        ("code-signing", Eku.CODE_SIGNING),
        ("ipsec", Eku.IPSEC_IKE),
        ("email", Eku.EMAIL_PROTECTION),
        ("ocsp-signing", Eku.OCSP_SIGNING),
        ("timestamping", Eku.TIME_STAMPING),
        ("1.2.3", x509.ObjectIdentifier("1.2.3")),
    ],
)
def test_purposes(root, purpose, oid):
    another = leaf(root, allowing(Eku.SMARTCARD_LOGON))
    assert errors(leaf(root, allowing(oid)), root, purpose=purpose) == errors(another, root) == []
    assert errors(another, root, purpose=purpose) == WRONG_PURPOSE


def test_an_unrestricted_certificate_cannot_speak_for_a_ca(root):
    for target in (leaf(root), leaf(root, allowing(Eku.ANY_EXTENDED_KEY_USAGE))):
        assert errors(target, root, purpose="server") == []
        assert errors(target, root, purpose="ocsp-signing") == WRONG_PURPOSE
        assert errors(target, root, purpose=Eku.OCSP_SIGNING.dotted_string) == WRONG_PURPOSE


def test_a_timestamping_key_does_nothing_else(root):
    for target in (
        leaf(root, allowing(Eku.TIME_STAMPING, Eku.SERVER_AUTH)),
        leaf(root, plain=[allowing(Eku.TIME_STAMPING)]),
    ):
        assert errors(target, root, purpose="timestamping") == WRONG_PURPOSE


def test_the_purposes_of_a_ca_bind_its_leaves(root):
    middle = ca("CN=issuer", root, allowing(Eku.CLIENT_AUTH))
    target = leaf(middle, allowing(Eku.CLIENT_AUTH, Eku.SERVER_AUTH))
    assert errors(target, middle, root, purpose="client") == []
    assert errors(target, middle, root, purpose="server") == [("wrong_purpose", 1)]


def test_key_usage_must_serve_the_purpose(root):
    target = leaf(root, usage("key_agreement"))
    assert errors(target, root, purpose="server") == []
    assert errors(target, root, purpose="code-signing") == WRONG_PURPOSE


@pytest.mark.parametrize("purpose", ["", "serve", "1", "9.9.9"])
def test_an_unknown_purpose_is_bad_input(root, purpose):
    with pytest.raises(BadInputError, match="not a purpose"):
        check([root], [root], purpose=purpose)


def test_a_time_without_a_zone_is_bad_input(root):
    with pytest.raises(BadInputError, match="time zone"):
        check([root], [root], at=NOW.replace(tzinfo=None))


def test_quantum_safety_covers_every_key_and_signature(root):
    top, under_classical = ca("CN=top", key=post_quantum()), ca("CN=a", root, key=post_quantum())
    for target, anchor, unsafe in (
        (leaf(top, key=post_quantum()), top, []),
        (leaf(top), top, [0]),
        (leaf(root, key=post_quantum()), root, [0, 1]),
        (leaf(under_classical, key=post_quantum()), under_classical, [1]),
    ):
        report = check([target], [anchor])
        assert report.valid
        assert report.quantum_safe == (not unsafe)
        demanded = errors(target, anchor, require_quantum_safe=True)
        assert demanded == [("not_quantum_safe", link) for link in unsafe]


@pytest.mark.parametrize(
    ("limits", "link"),
    [
        ({"permitted_names": "Example.com"}, None),
        ({"permitted_names": ["10.0.0.0/8"], "excluded_names": []}, None),
        ({"permitted_names": ["example.org"]}, 0),
        ({"permitted_names": ["www.example.com"]}, 1),
        ({"permitted_names": ["example.com"], "excluded_names": ["www.example.com"]}, 0),
    ],
)
def test_the_callers_name_constraints_bind_below_the_anchor(limits, link):
    top = ca("CN=top", plain=[hosts("top.example.net")])
    middle = ca("CN=middle", top, plain=[hosts("ca.example.com")])
    expected = [] if link is None else [("name_constraint_violation", link)]
    assert errors(leaf(middle, hosts("www.example.com")), middle, top, **limits) == expected


def test_the_callers_name_constraints_bind_a_trusted_target_and_are_never_empty():
    alone = issue("CN=alone", None, hosts("example.com"))
    assert check([alone], [alone], permitted_names="example.com").valid
    assert not check([alone], [alone], excluded_names="example.com").valid
    for nonsense in ([], "*.example.com", ""):
        with pytest.raises(BadInputError):
            check([alone], [alone], permitted_names=nonsense)
