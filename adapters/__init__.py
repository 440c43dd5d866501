"""The systems under test. They may import only runner.contract and each other."""
