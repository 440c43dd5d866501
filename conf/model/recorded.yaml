# Replays stored replies: a cell's folder, or a JSON Lines file of conversations.
_target_: runner.models.recorded.Recorded
path: ???   # A cell's folder, a JSON export of its messages view, or a JSON Lines file.
