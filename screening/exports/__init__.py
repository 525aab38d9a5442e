"""Downloads of a review's data. A large one is written by a job, to a temporary file."""
