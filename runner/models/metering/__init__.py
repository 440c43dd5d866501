"""Meters every model request through the spending cap, the journal and the ledger."""
