# Replays stored replies: a cell's folder, or a JSON Lines file of conversations.
_target_: runner.models.recorded.Recorded
path: ???
