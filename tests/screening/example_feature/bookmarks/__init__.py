"""An example feature, which tests/screening/test_registries.py adds to `screening`."""
