"""What each route that needs a token demands of it. A route that is not here cannot be mounted.

Rules that depend on the request itself, such as a requester's names, are in `authority/`.
"""

from hashroot.authority.access import Permission

_ROUTES = {
    Permission.BROWSE: """
        search_certificates show_certificate list_profiles show_profile plan_chain rank_chains
    """,
    Permission.INSPECT: """
        overview list_issuers show_issuer key_status key_ledger show_job list_bindings list_accounts
        list_migrations show_migration preview_migration
        list_approvals
    """,
    Permission.ISSUE: "issue_certificate issue_batch preview_certificate revoke_certificate",
    Permission.OPERATE: """
        publish_crl revoke_serial freeze_key acknowledge_capacity audit_key
        create_binding revoke_binding revoke_account renew_early pause_migration roll_back_migration
    """,
    Permission.AUDIT: """
        list_users list_tokens search_audit export_audit verify_audit audit_checkpoint
    """,
    Permission.ADMINISTER: """
        create_issuer cross_certify recover_key put_profile delete_profile
        rotate_issuer start_migration widen_migration resume_migration finish_migration
        create_user change_user invite_user remove_user create_token revoke_token approve reject
    """,
}

RULES = {name: permission for permission, names in _ROUTES.items() for name in names.split()}
