"""The one path to a model: the spending cap, the journal and the ledger."""
