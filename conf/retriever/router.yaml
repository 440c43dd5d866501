# Routes a request to tools by stems, character n-grams and namespaces. No neural model.
_target_: runner.adapters.retrievers.router.Router
namespace_weight: 0.4
