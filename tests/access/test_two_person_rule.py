import re

import pytest

from tests.api.answers import problem
from tests.support.console import Visitor
from tests.support.installation import XMSS, laid_out


@pytest.mark.slow
def test_an_approval_covers_one_use_of_one_request(blank_on_each_database):
    ca = blank_on_each_database.init([laid_out("root", XMSS)])
    link = ca.json("user", "create", "second", "--role", "admin")["link"]
    with ca.serve(env={"HASHROOT_TWO_PERSON_RULE": "true"}) as server:
        second = Visitor(server)
        second.accept(link)

        def held(path, headers=None, **body):
            response = server.api.post(f"/api/v1/{path}", json=body, headers=headers)
            return re.search(r"request (\w{12})", problem(response, 409, "approval_required"))[1]

        def approve(approval):
            assert second.post(f"/console/approvals/{approval}/approve").status_code == 303

        wanted = {"name": "devices", "algorithm": "ML-DSA-44", "parent": "root"}
        approval = held("issuers", **wanted)
        assert held("issuers", {"Prefer": "respond-async"}, **wanted) == approval
        problem(server.api.post(f"/api/v1/approvals/{approval}/approve"), 403, "own_request")
        with server.client(server.post("tokens", name="puppet", role="admin")["token"]) as puppet:
            problem(puppet.post(f"/api/v1/approvals/{approval}/approve"), 403, "own_request")
        held("users", name="puppet", role="admin")
        held("users/second/invitation")

        approve(approval)
        assert held("issuers", **wanted, validity="9y") != approval
        (certificate,) = server.post("issuers", **wanted)["certificates"]

        approve(held("issuers/devices/certificates", parent="root"))
        server.post("issuers/devices/certificates", parent="root")
        held("issuers/devices/certificates", parent="root")

        held(f"certificates/{certificate['serial']}/revoke")
        held("issuers/root/revocations", serial=certificate["serial"])
        server.post("issuers/root/key/freeze", 200, reason="a drill")
        approve(held("issuers/root/key/recover"))

        garbled = {
            "content": r'{"crls": ["\ud800"]}',
            "headers": {"Content-Type": "application/json"},
        }
        problem(
            server.api.post("/api/v1/issuers/root/key/recover", **garbled), 400, "invalid_request"
        )

        carol, as_admin = Visitor(server), {"role": "admin"}
        carol.accept(server.post("users", name="carol", role="auditor")["link"])
        refusal = problem(
            server.api.put("/api/v1/users/carol", json=as_admin), 409, "approval_required"
        )
        approve(re.search(r"request (\w{12})", refusal)[1])
        assert not server.api.put("/api/v1/users/carol", json=as_admin).json()["has_password"]
        assert carol.get("/console").status_code == 303

        page = second.submit("/console/users", name="dave", role="operator").text
        server.api.delete("/api/v1/users/second").raise_for_status()
        assert carol.accept(re.search(r'id="invitation">([^<]+)', page)[1]).status_code == 401
        held("issuers/root/key/recover")
