# Paths and line numbers only.
_target_: runner.adapters.renderers.anchors.Anchors
