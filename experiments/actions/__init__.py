"""Functions that change state. Each action checks that its user is authorized."""
