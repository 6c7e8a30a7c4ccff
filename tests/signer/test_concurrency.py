"""Many clients on one XMSS key, through several servers, each with its own signer."""

from concurrent.futures import ThreadPoolExecutor

from tests.support.installation import XMSS, full_chain, laid_out
from tests.support.material import make_csr, xmss_index

CLIENTS = 16
CAPACITY = 1024
ISSUERS = (
    laid_out("root", "ML-DSA-44"),
    laid_out("busy", XMSS, "root", paced=False, crl_reserve=0),
)


def issue_until_refused(server):
    issued = []
    with server.client(server.installation.token) as client:
        while True:
            body = {"csr": make_csr("device.example.com"), "issuer": "busy"}
            response = client.post("/api/v1/certificates", json=body)
            if response.status_code != 201:
                return issued, response
            issued.append(response.json())


# Field report: randombit/botan#5662
def test_every_index_signs_once_and_the_spent_key_still_loads(blank_on_each_database):
    ca = blank_on_each_database.init(ISSUERS)
    second_socket = ca.directory / "second.sock"
    with (
        ca.signer(second_socket),
        ca.serve("--workers", 2) as first,
        ca.serve(env={"HASHROOT_SIGNER_SOCKET": second_socket}) as second,
        ThreadPoolExecutor(CLIENTS) as pool,
    ):
        results = list(pool.map(issue_until_refused, [first, second] * (CLIENTS // 2)))

    by_index = [(xmss_index(each["certificate"]), each) for issued, _ in results for each in issued]
    indexes = [index for index, _ in by_index]
    assert len(set(indexes)) == len(indexes)
    assert {(r.status_code, r.json()["code"]) for _, r in results} == {(409, "key_exhausted")}

    with ca.authority() as authority, authority.database.read() as connection:
        purposes = connection.exec_driver_sql("SELECT purpose FROM ledger").scalars().all()
    assert len(purposes) == CAPACITY
    assert purposes.count("certificate") == len(indexes) + 1  # and the OCSP responder's

    with ca.serve() as restarted:
        assert restarted.verify(full_chain(dict(by_index)[CAPACITY - 1]))["valid"]
        issuer = restarted.get("issuers/busy")
        assert (issuer["status"], issuer["state"]["remaining"]) == ("exhausted", 0)
        refusal = restarted.issue(make_csr("late.example.com"), 409, issuer="busy")
        assert refusal["code"] == "key_exhausted"
