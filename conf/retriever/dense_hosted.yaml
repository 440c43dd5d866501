# Ranks passages by embeddings from the provider of model=openai, which are paid for.
_target_: runner.adapters.retrievers.neural.hosted.Hosted
metered: true   # Lets the retriever call the cell's model. Those requests are charged to the arm.
lines: 30   # The most lines in a passage.
