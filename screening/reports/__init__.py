"""Builds a review's PRISMA diagram, methods text and audit trail."""
