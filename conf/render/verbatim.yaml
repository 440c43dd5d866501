# The text that the retriever itself returned in a Reply.
_target_: runner.adapters.renderers.verbatim.Verbatim
