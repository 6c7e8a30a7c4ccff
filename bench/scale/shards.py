"""A million revocations in shards: how large each is, and how soon a new revocation shows."""

import time
from statistics import median

from cryptography import x509

from bench.scale import figures, history
from bench.scale.site import Home, Site, new_csr

COUNT = 64


def measure(home: Home, site: Site, entries: int, rounds: int) -> None:
    history.revoke_many(home.database_url, site.authority.hierarchy().issuer("former").id, entries)
    started = time.monotonic()
    answer = site.http.put("/api/v1/issuers/former/crl/shards", json={"count": COUNT}, timeout=None)
    largest = answer.raise_for_status().json()["crl_shards"]["largest_bytes"]
    setting = time.monotonic() - started
    in_shard, in_whole = zip(*(_revoke_one(site) for _ in range(rounds)), strict=True)
    whole = site.get("/crl/former.crl").content
    if len(x509.load_der_x509_crl(whole)) != entries + rounds:
        raise RuntimeError("the whole CRL lacks entries")
    rows = [
        [f"The largest of {COUNT} shards", f"{largest:,}", f"{median(in_shard):.1f}"],
        ["The whole CRL", f"{len(whole):,}", f"{median(in_whole):.1f}"],
    ]
    title = f"{entries:,} revocations; all shards were first published in {setting:.0f} s"
    figures.table(title, ["", "Bytes", "Seconds until it has a new revocation"], rows)


def _revoke_one(site: Site) -> tuple[float, float]:
    issued = site.post("certificates", csr=new_csr("a.example.com"), issuer="former")
    leaf = x509.load_pem_x509_certificate(issued["certificate"].encode())
    (point,) = leaf.extensions.get_extension_for_class(x509.CRLDistributionPoints).value
    path = "/crl/" + str(point.full_name and point.full_name[0].value).partition("/crl/")[2]
    site.post(f"certificates/{issued['serial']}/revoke")
    started, shown = time.monotonic(), dict[str, float]()
    while len(shown) < 2:
        time.sleep(0.1)
        issuer = site.get("/api/v1/issuers/former").json()
        for kind in ("crl_shards", "crl"):
            if issuer[kind]["up_to_date"]:
                shown.setdefault(kind, time.monotonic() - started)
    shard = x509.load_der_x509_crl(site.get(path).content)
    if shard.get_revoked_certificate_by_serial_number(leaf.serial_number) is None:
        raise RuntimeError("the leaf's shard lacks its revocation")
    return shown["crl_shards"], shown["crl"]
