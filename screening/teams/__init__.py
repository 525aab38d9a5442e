"""Manages a review's members, invitations and pilot, and measures agreement."""
