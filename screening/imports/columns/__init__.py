"""Shows how the columns of an uploaded table were mapped, and lets an owner correct that."""
