"""What must outlive a call: keys, approvals, locks and the audit trail."""
