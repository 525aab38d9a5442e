"""Trains and stores each review's rankings."""
