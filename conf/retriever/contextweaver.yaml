# contextweaver's own Router. Needs: pip install contextweaver
_target_: runner.adapters.retrievers.contextweaver_router.Contextweaver
backend: tfidf   # The way that contextweaver scores tools.
beam_width: 2   # The width of contextweaver's beam search.
top_k: 10   # How many tools contextweaver shortlists.
