import pytest

from tests.compatibility import names, released


@pytest.mark.parametrize("release", released(), ids=lambda folder: folder.name)
def test_no_released_name_has_gone(release):
    assert names.broken((release / "names.txt").read_text().splitlines(), names.present()) == []


@pytest.mark.parametrize(
    ("now", "complaints"),
    [
        (["a", "a > --b", "a > --c (required)", "a > --d", "e", "e > --f (required)"], []),
        (["a", "a > --b", "a > --c"], []),
        (["a", "a > --c (required)"], ["gone: a > --b"]),
        (["a", "a > --b (required)", "a > --c"], ["now required: a > --b"]),
        (["a", "a > --b", "a > --c", "a > --d (required)"], ["now required: a > --d"]),
    ],
)
def test_only_a_loss_or_a_new_demand_is_a_break(now, complaints):
    assert names.broken(["a", "a > --b", "a > --c (required)"], now) == complaints


def test_the_names_reach_into_each_interface():
    assert names.present() >= {
        "hashroot key recover > --trust-witness",
        "hashroot verify > --trust (required)",
        "GET /api/v1/certificates/{} > query root",
        "POST /api/v1/certificates/batch > 200 > results > serial",
        "POST /api/v1/certificates > body > csr (required)",
        "path /acme/directory",
        "setting acme.require_eab",
        "variable HASHROOT_TOKEN",
        "metric hashroot_certificates_issued",
        "hashroot.Client.issue > idempotency_key=",
        "hashroot.Report > links > alternative > signature_verified",
    }
