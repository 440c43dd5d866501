# Picks the tools that fit a request, by its words and parts of words. It uses no neural model.
_target_: runner.adapters.retrievers.router.Router
namespace_weight: 0.4   # The share of its namespace's score that is added to a tool's own.
