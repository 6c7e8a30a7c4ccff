"""Work that no request waits for: timers, the job queue and warnings."""
