"""The console's menu: in each group, a path, its label, and the operation that one must have."""

NAVIGATION = {
    "": [("", "Overview", "overview")],
    "Leaves": [
        ("/certificates", "Certificates", "certificates"),
        ("/issue", "Issue", "issue"),
        ("/verify", "Verify", "verify"),
        ("/profiles", "Profiles", "profiles"),
    ],
    "Fleet": [
        ("/acme", "ACME", "bindings"),
        ("/devices", "EST and CMP", "manufacturers"),
        ("/migrations", "Migrations", "migrations"),
        ("/plan", "Plan", "plan"),
    ],
    "Keys": [
        ("/issuers", "Issuers", "issuers"),
        ("/signing-keys", "Signing keys", "signing_keys"),
        ("/signatures", "Signatures", "signatures"),
        ("/trust", "Trust bundles", "roots"),
    ],
    "Access": [
        ("/access", "Users and tokens", "users"),
        ("/workloads", "Workloads", "workloads"),
        ("/approvals", "Approvals", "approvals"),
    ],
    "System": [
        ("/nodes", "Nodes", "nodes"),
        ("/jobs", "Jobs", "jobs"),
        ("/audit", "Audit trail", "audit_entries"),
        ("/archives", "Archives", "archives"),
    ],
}
