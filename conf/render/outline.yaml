# The definition lines in and around each hit, without bodies.
_target_: runner.adapters.renderers.outline.Outline
