"""The command line and the Ray jobs. Each job only schedules calls into the libraries."""
