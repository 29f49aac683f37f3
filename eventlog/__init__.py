"""The truth: records, event types, the log, redaction, the home folder and its settings."""
