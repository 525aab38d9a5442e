"""The tags of a review, and their assignment to citations."""
