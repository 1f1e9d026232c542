"""Plan, commit and publish per-package releases."""
