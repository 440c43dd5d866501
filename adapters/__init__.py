"""The systems under test. They import runner.contract and each other, nothing else of ours."""
