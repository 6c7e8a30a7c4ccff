"""Who may do what, through every door.

The table is written apart from the product's declarations, so a new operation, route or page fails
the tests until someone has decided who may use it. Under each heading, a row has operations on the
left and their doors on the right. `~` stands for /api/v1 and `+` for /console.
"""

from typing import NamedTuple

ROLES = ("admin", "operator", "requester", "auditor", "signer")

_TABLE = """
[anyone]
verify verify_async          | POST ~/verify, GET +/verify, POST +/verify
verify_batch                 | POST ~/verify/batch
roots                        | GET /trust, GET /trust/, GET +/trust
trust_bundle                 | GET /trust/bundle._
issuer_certificate           | GET /trust/_._
crl                          | GET /crl/_.crl
crl_shard                    | GET /crl/_/_.crl
chain_crls                   | GET /crl/_/chain.pem
ocsp ocsp_response           | POST /ocsp, GET /ocsp/_
readings                     | GET /metrics
sign_in                      | GET +/login, POST +/login
begin_sign_on                | GET +/sso
finish_sign_on               | GET +/sso/callback
invited_user                 | GET +/welcome
accept_invitation            | POST +/welcome

[user]
own_user                     | GET +, GET +/, GET +/account
change_password              | POST +/account/password
set_totp                     | POST +/account/totp
sign_out                     | POST +/logout

[admin operator requester auditor]
certificates choices         | GET ~/certificates, GET +/certificates
certificate                  | GET ~/certificates/_, GET +/certificates/_
                             | GET +/certificates/_/_.pem
count_certificates           |
certificate_history          | GET ~/certificates/_/history
inventory                    | GET ~/inventory, GET +/inventory
export_inventory             | GET ~/inventory.csv, GET ~/inventory.cdx.json
                             | GET +/inventory.csv, GET +/inventory.cdx.json
profiles                     | GET ~/profiles, GET +/profiles
profile                      | GET ~/profiles/_, GET +/profiles/_
plan                         | POST ~/plan, GET +/plan
rank                         | POST ~/plan/ranking, GET +/plan/ranking

[admin operator auditor]
overview                     | GET ~/overview
concerns                     | GET ~/concerns
auto_renewal                 | GET ~/auto-renewal
nodes                        | GET ~/nodes, GET +/nodes
key_stores                   | GET ~/key-stores
issuers edges                | GET ~/issuers, GET +/issuers
issuer                       | GET ~/issuers/_, GET +/issuers/_
key_status                   | GET ~/issuers/_/key, GET ~/signing-keys/_/key
ledger                       | GET ~/issuers/_/key/ledger, GET ~/signing-keys/_/key/ledger
jobs                         | GET ~/jobs, GET +/jobs
job                          | GET ~/jobs/_, GET +/jobs/_
bindings accounts            | GET ~/acme/bindings, GET ~/acme/accounts, GET +/acme
manufacturers                | GET ~/manufacturers, GET +/devices
manufacturer                 | GET ~/manufacturers/_
cmp_bindings                 | GET ~/cmp/bindings
migrations                   | GET ~/migrations, GET +/migrations
migration                    | GET ~/migrations/_, GET +/migrations/_
preview_migration            | POST ~/migrations/preview, POST +/migrations
approvals                    | GET ~/approvals, GET +/approvals

[admin operator auditor signer]
signing_keys                 | GET ~/signing-keys, GET +/signing-keys
signing_key                  | GET ~/signing-keys/_, GET +/signing-keys/_
                             | GET +/signing-keys/_/chain.pem
signing_public_key           | GET ~/signing-keys/_/public-key._, GET +/signing-keys/_/public-key._
signatures                   | GET ~/signatures, GET +/signatures
signature                    | GET ~/signatures/_, GET +/signatures/_, GET +/signatures/_/download
verify_signature             | POST ~/signatures/verify
                             | GET +/verify-signature, POST +/verify-signature

[admin operator signer]
carry_out approved_requests  | POST ~/approvals/_/carry-out, POST +/approvals/_/carry-out

[admin signer]
sign                         | POST ~/signing-keys/_/signatures
                             | GET +/signing-keys/_/sign, POST +/signing-keys/_/sign
check_signing                | POST ~/signing-keys/_/signatures/check

[admin operator requester]
issue issue_async preview    | POST ~/certificates, POST ~/certificates/preview
                             | GET +/issue, POST +/issue
enroll_async                 |
issue_batch issue_batch_async| POST ~/certificates/batch
revoke also_revoked          | POST ~/certificates/_/revoke, POST +/certificates/_/revoke

[admin operator]
preview_revocations          | GET +/revocations
revoke_matching              | POST ~/revocations, POST +/revocations
revoke_serial                | POST ~/issuers/_/revocations
publish_crl                  | POST ~/issuers/_/crl, POST +/issuers/_/crl
dismiss_concern              | PUT ~/concerns/_/dismissal, POST +/concerns/_/dismiss
reopen_concern               | DELETE ~/concerns/_/dismissal, POST +/concerns/_/reopen
remove_node                  | DELETE ~/nodes/_, POST +/nodes/_/remove
freeze_key                   | POST ~/issuers/_/key/freeze, POST +/issuers/_/freeze
                             | POST ~/signing-keys/_/key/freeze, POST +/signing-keys/_/freeze
acknowledge_key              | POST ~/issuers/_/key/acknowledge, POST +/issuers/_/acknowledge
                             | POST ~/signing-keys/_/key/acknowledge
                             | POST +/signing-keys/_/acknowledge
audit_key                    | POST ~/issuers/_/key/audit, POST ~/signing-keys/_/key/audit
revoke_signing_key           | POST ~/signing-keys/_/revoke, POST +/signing-keys/_/revoke
create_binding               | POST ~/acme/bindings, POST +/acme/bindings
revoke_binding               | POST ~/acme/bindings/_/revoke, POST +/acme/bindings/_/revoke
revoke_account               | POST ~/acme/accounts/_/revoke, POST +/acme/accounts/_/revoke
renew_early                  | POST ~/acme/renewals, POST +/acme/renewals
add_manufacturer_crls        | POST ~/manufacturers/_/crls, POST +/devices/crls
create_cmp_binding           | POST ~/cmp/bindings, POST +/devices/bindings
revoke_cmp_binding           | POST ~/cmp/bindings/_/revoke, POST +/devices/bindings/_/revoke
pause_migration              | POST ~/migrations/_/pause, POST +/migrations/_/pause
roll_back_migration          | POST ~/migrations/_/rollback, POST +/migrations/_/rollback

[admin auditor]
users tokens                 | GET ~/users, GET ~/tokens, GET +/access
token_activity               | GET ~/tokens/_/activity, GET +/tokens/_
workloads                    | GET ~/workloads, GET +/workloads
workload                     | GET ~/workloads/_
audit_entries                | GET ~/audit, GET +/audit
archives                     | GET ~/archives, GET +/archives
export_audit                 | GET ~/audit/export._, GET +/audit.csv, GET +/audit.jsonl
audit_checkpoint             | POST ~/audit/checkpoint, POST +/audit/checkpoint
verify_audit                 | POST ~/audit/verify, POST +/audit/verify

[admin]
create_issuer submit_issuer  | POST ~/issuers, GET +/new-issuer, POST +/new-issuer
preview_issuer               | POST ~/issuers/preview
preview_rotation             | POST ~/issuers/_/rotate/preview
cross_certify                | POST ~/issuers/_/certificates, POST +/issuers/_/certify
renew_issuer                 | POST ~/issuers/_/renew, POST +/issuers/_/renew
set_crl_shards               | PUT ~/issuers/_/crl/shards, POST +/issuers/_/shards
set_auto_renewal             | PUT ~/auto-renewal, POST +/auto-renewal
rotate_issuer                | POST ~/issuers/_/rotate, POST +/issuers/_/rotate
recover_key                  | POST ~/issuers/_/key/recover, POST +/issuers/_/recover
                             | POST ~/signing-keys/_/key/recover, POST +/signing-keys/_/recover
create_signing_key           | POST ~/signing-keys
submit_signing_key           | GET +/new-signing-key, POST +/new-signing-key
change_signing_key           | PATCH ~/signing-keys/_, POST +/signing-keys/_/approval
renew_signing_key            | POST ~/signing-keys/_/renew, POST +/signing-keys/_/renew
signing_key_csr              | POST ~/signing-keys/_/csr, POST +/signing-keys/_/csr
import_signing_certificate   | PUT ~/signing-keys/_/certificate, POST +/signing-keys/_/import
rotate_signing_key           | POST ~/signing-keys/_/rotate, POST +/signing-keys/_/rotate
authorize_ca_revocation      |
authorize_root_crl           |
put_profile                  | PUT ~/profiles/_, POST +/profiles/_
try_profile                  | POST ~/profiles/trial, POST +/profiles/_/form
delete_profile               | DELETE ~/profiles/_, POST +/profiles/_/delete
put_manufacturer             | PUT ~/manufacturers/_, POST +/devices/manufacturers
delete_manufacturer          | DELETE ~/manufacturers/_, POST +/devices/manufacturers/_/delete
start_migration              | POST ~/migrations
widen_migration              | POST ~/migrations/_/widen, POST +/migrations/_/widen
resume_migration             | POST ~/migrations/_/resume, POST +/migrations/_/resume
finish_migration             | POST ~/migrations/_/finish, POST +/migrations/_/finish
create_user                  | POST ~/users, POST +/users
change_user                  | PUT ~/users/_, POST +/users/_
preview_user_change          | POST ~/users/_/preview
invite_user                  | POST ~/users/_/invitation, POST +/users/_/invite
remove_user                  | DELETE ~/users/_, POST +/users/_/remove
link_user                    | POST ~/users/_/links, POST +/users/_/link
put_workload                 | PUT ~/workloads/_, POST +/workloads, POST +/workloads/_
delete_workload              | DELETE ~/workloads/_, POST +/workloads/_/delete
lock_key                     | POST ~/issuers/_/key/lock, POST +/issuers/_/lock
                             | POST ~/signing-keys/_/key/lock, POST +/signing-keys/_/lock
create_token                 | POST ~/tokens, POST +/tokens
revoke_token                 | DELETE ~/tokens/_, POST +/tokens/_/revoke
report_stolen_token          | POST ~/tokens/_/stolen, POST +/tokens/_/stolen
decide                       | POST ~/approvals/_/approve, POST +/approvals/_/approve
                             | POST ~/approvals/_/reject, POST +/approvals/_/reject

[machine]
archive count_archivable verify_archives find_archived restore_archive            |
back_up merge_crls import_issuer destroy_key set_extra_witness change_seal        |
create_pending_issuer request_ca_certificate sign_ca_request share_keys           |
destroy_orphan_key destroy_signing_key open_key unlock_key unlink_user run_job    |
mail_digest                                                                       |
"""


class Row(NamedTuple):
    who: set[str]
    operations: list[str]
    doors: list[str]


def _rows():
    who = set()
    for line in filter(None, _TABLE.splitlines()):
        if line.startswith("["):
            who = set(line.strip("[]").split())
            continue
        operations, doors = line.replace("~", "/api/v1").replace("+", "/console").split("|")
        yield Row(who, operations.split(), [each.strip() for each in doors.split(",") if each])


ROWS = list(_rows())
