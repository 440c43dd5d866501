# The retriever's own reply, unchanged.
_target_: runner.adapters.renderers.verbatim.Verbatim
