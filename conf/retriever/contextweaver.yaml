# contextweaver's own Router. Needs: pip install contextweaver
_target_: runner.adapters.retrievers.contextweaver_router.Contextweaver
backend: tfidf
beam_width: 2
top_k: 10
