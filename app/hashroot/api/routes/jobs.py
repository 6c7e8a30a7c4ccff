from hashroot.api.routing import TheAuthority, router
from hashroot.authority.background import job_info
from hashroot.models.jobs import JobInfo

routes = router("jobs", "/api/v1/jobs")


@routes.get("/{job_id}")
def show_job(job_id: str, authority: TheAuthority) -> JobInfo:
    """Poll this until `status` is `done` or `failed`."""
    return job_info.describe(authority, job_id)
