# A control: the largest documents outside test code, whatever the query.
_target_: runner.adapters.retrievers.blind.Blind
