# Passages embedded by model=openai's provider. It is paid for, and in the ledger.
_target_: runner.adapters.retrievers.neural.hosted.Hosted
metered: true
lines: 30
