"""Creates, configures, summarizes and deletes a review."""
