"""The Job table, its queues and its runner. Features register the job types."""
