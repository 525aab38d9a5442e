"""The functions that jobs run. Each resumes from what an earlier attempt has stored."""
