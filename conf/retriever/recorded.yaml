# What a logged agent really received from its searches. Only for task=lookups.
_target_: runner.adapters.retrievers.recorded.RecordedSearch
