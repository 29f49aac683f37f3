"""The detached worker: its jobs, and catching the views up."""
