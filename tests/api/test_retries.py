"""Batches and Idempotency-Key, counted in one-time keys."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.api.answers import problem
from tests.support.installation import XMSS
from tests.support.material import make_csr, xmss_index

ISSUER = "retries"


@pytest.fixture(scope="session")
def ca(server_on_each_database):
    server_on_each_database.create_issuer(ISSUER, XMSS, "slh-dsa-root", paced=False)
    return server_on_each_database


def order(name="a.example.com", **fields):
    return {"csr": make_csr(name), "issuer": ISSUER, **fields}


def send(client, key, body, path=""):
    return client.post(f"/api/v1/certificates{path}", json=body, headers={"Idempotency-Key": key})


def test_a_retry_gets_the_same_answer_for_free(ca):
    body, before = order(validity="1d"), ca.used(ISSUER)
    first, second = (send(ca.api, "retry", body) for _ in range(2))
    assert (first.status_code, second.status_code) == (201, 201)
    assert first.json() == second.json()
    for other in (order(validity="1d"), body | {"validity": "2d"}):
        assert "different" in problem(send(ca.api, "retry", other), 422, "idempotency_key_reused")
    assert ca.used(ISSUER) == before + 1


def test_a_refusal_does_not_use_up_the_key(ca):
    assert send(ca.api, "corrected", order("*.com")).status_code == 422
    assert send(ca.api, "corrected", order()).status_code == 201


def test_concurrent_twins_share_one_certificate(ca):
    body, before = order(), ca.used(ISSUER)
    with ThreadPoolExecutor(8) as pool:
        answers = list(pool.map(lambda _: send(ca.api, "twins", body), range(8)))
    assert {answer.status_code for answer in answers} == {201}
    assert len({answer.json()["serial"] for answer in answers}) == 1
    assert ca.used(ISSUER) == before + 1


def test_of_concurrent_rivals_one_wins(ca):
    bodies = [order(issuer=issuer) for issuer in (ISSUER, "ecdsa", "ml-dsa") * 2]
    with ThreadPoolExecutor(6) as pool:
        statuses = pool.map(lambda body: send(ca.api, "rivals", body).status_code, bodies)
    assert sorted(statuses) == [201] + [422] * 5


def test_a_key_belongs_to_its_token(ca):
    body = order()
    with ca.client(
        ca.installation.json("token", "create", "retries", "--role", "admin")["token"]
    ) as other:
        serials = {send(client, "mine", body).json()["serial"] for client in (ca.api, other)}
    assert len(serials) == 2


def test_a_batch_answers_in_order_and_can_be_retried(ca):
    requests = [order("one.example"), order("*.com"), 7, order("two.example", issuer="ecdsa")]
    requests += [{"csr": "?"}, order("three.example")]
    before = ca.used(ISSUER)
    first, second = (send(ca.api, "batch", {"requests": requests}, "/batch") for _ in range(2))

    results = first.json()["results"]
    assert [each.get("code") or each["names"][0] for each in results] == [
        *("one.example", "invalid_name", "invalid_request"),
        *("two.example", "malformed_csr", "three.example"),
    ]
    assert second.json() == first.json()
    assert {xmss_index(results[at]["certificate"]) for at in (0, 5)} == {before, before + 1}
    assert ca.used(ISSUER) == before + 2
    assert ca.get(f"certificates/{results[5]['serial']}") == results[5]


def test_the_size_of_a_batch(ca):
    assert ca.post("certificates/batch", 200, requests=[]) == {"results": []}
    assert ca.post("certificates/batch", 413, requests=[{}] * 1001)["code"] == "batch_too_large"
    results = ca.post("certificates/batch", 200, requests=[order(issuer="ecdsa")] * 150)["results"]
    assert len({each["serial"] for each in results}) == 150
